// What a launch does so as to behave like one of PyTorch's own operations.
#pragma once

#include "python/src/arrays.h"

namespace hipjit::python {

// Throws Refusal, or for a tensor that a tracer has made up, what refuse_torch_tracing() does.
Array read_tensor(nb::handle tensor);
bool is_pinned(nb::handle tensor);

// Empty in a build for the CPU.
std::optional<void*> torchs_current_stream(const DlpackDevice& device);

// Raises hipjit.Error while PyTorch records its operations, since it would leave a launch out. Does nothing if the
// application has not imported it.
void refuse_torch_tracing();

// Tells autograd that they have been written to.
void bump_versions(std::span<const nb::handle> tensors);

}  // namespace hipjit::python
