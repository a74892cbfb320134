#pragma once

#include <string>
#include <string_view>

namespace hipjit {

// Adds two things to the assembly of a checked build: the table of host::SourceLine, from the compiler's directives for
// a debugger; and a gap before each shared variable, so that an access past its neighbour hits nothing.
// `bundled` is the folder of hipjit's headers.
std::string with_lines_and_gaps(std::string_view assembly, const std::string& bundled);

}  // namespace hipjit
