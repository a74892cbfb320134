#include "hipjit/compile/host/edits.h"

#include "hipjit/code/kernel_declarations.h"

namespace hipjit {

std::string edited(std::string_view text, const Edits& edits) {
  std::string result;
  const char* copied = text.data();
  for (const auto& [place, edit] : edits) {
    if (place < copied) continue;  // it lies in text that was replaced
    result.append(copied, place).append(edit.second);
    copied = place + edit.first;
  }
  return result.append(copied, text.end());
}

std::string blanked(std::string_view text) {
  Strings lines = split(text, '\n');
  for (std::string& line : lines) {
    if (!line.starts_with('#')) line.assign(1, ' ');
  }
  return join(lines, "\n");
}

std::string_view take_to_closing_bracket(std::string_view& rest) {
  for (int depth = 0;;) {
    const std::string_view token = next_code_token(rest);
    if (token == "(" || token == "{" || token == "[") ++depth;
    if (token.empty() || ((token == ")" || token == "}" || token == "]") && --depth < 0)) return token;
  }
}

}  // namespace hipjit
