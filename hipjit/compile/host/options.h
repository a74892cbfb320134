// A program's options, as the system's C++ compiler must have them.
#pragma once

#include "hipjit/compile/backend/backend.h"

namespace hipjit {

// With hipjit's defaults before them, and without those that only a GPU's compiler knows.
Strings host_options(const Invocation& invocation, bool is_clang);

// The user's macros come after the prelude, whose names the likes of -DN=64 would break. Reserved ones come before.
Strings without_late_macros(const Strings& words);
std::string late_macro_definitions(const Strings& words);

// A function that is inlined would be contracted as its caller is.
bool forbids_contraction(const std::string& word);
// GCC's intermediate code names each file that it came from. With these it is the same from any folder.
Strings lto_options(const Invocation& invocation);

}  // namespace hipjit
