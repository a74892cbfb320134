#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hipjit {

using Strings = std::vector<std::string>;

inline void append(std::string& to, std::string_view text) { to += text; }
template <std::integral Number>
void append(std::string& to, Number number) {
  to += std::to_string(number);
}

// Joins strings and numbers.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

template <class Range, class Value>
bool is_among(const Value& value, const Range& range) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <class Range>
bool starts_with_any(std::string_view text, const Range& prefixes) {
  return std::any_of(std::begin(prefixes), std::end(prefixes),
                     [&](const auto& prefix) { return text.starts_with(prefix); });
}

// Keeps empty pieces; an empty text has none.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// All of `text` as a decimal number.
std::optional<std::uint64_t> parse_number(std::string_view text);
// In single quotes and cut short, for a message.
std::string quote(std::string_view text);

// Throws LimitError, saying "WHAT is REQUESTED; the limit is ALLOWED".
[[noreturn]] void throw_over_limit(std::string_view what, std::uint64_t requested, std::uint64_t allowed);
inline void check_limit(std::string_view what, std::uint64_t requested, std::uint64_t allowed) {
  if (requested > allowed) throw_over_limit(what, requested, allowed);
}

}  // namespace hipjit
