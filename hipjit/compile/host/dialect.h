#pragma once

#include <string>
#include <string_view>

namespace hipjit {

// Spells in plain C++ what HIP's compiler accepts and GCC does not, or does in another order. The text is preprocessed.
std::string as_plain_cpp(std::string_view text);

}  // namespace hipjit
