#pragma once

#include "hipjit/launch/function.h"

namespace hipjit::detail {

// After a launch into a stream that is being captured: has the graph keep the kernel.
void keep_captured(const FunctionPtr& function, const LaunchConfig& config, const void* const* values);

}  // namespace hipjit::detail
