// Changing preprocessed source so that every line keeps its number.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace hipjit {

// compile/headers/host/prelude.h ends with this.
inline constexpr std::string_view kPreludeEnd = "__hipjit_prelude_end";

// For a place in a text: how many characters to replace there, and by what.
using Edits = std::map<const char*, std::pair<std::size_t, std::string>>;
std::string edited(std::string_view text, const Edits& edits);

// Keeps only its line breaks and line markers.
std::string blanked(std::string_view text);

// Takes the text up to the bracket that closes an open one, and returns that bracket. It is empty if none does.
std::string_view take_to_closing_bracket(std::string_view& rest);

}  // namespace hipjit
