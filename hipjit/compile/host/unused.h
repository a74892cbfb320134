#pragma once

#include <string>
#include <string_view>

namespace hipjit {

// Leaves out the functions between the marks of compile/headers/host/optional.h that nothing names, and the marks.
std::string without_unused_functions(std::string_view preprocessed);

}  // namespace hipjit
