#include "hipjit/compile/host/unused.h"

#include <unordered_map>

#include "hipjit/base/tokens.h"
#include "hipjit/code/kernel_declarations.h"
#include "hipjit/compile/host/edits.h"

namespace hipjit {
namespace {

constexpr std::string_view kBeginMark = "__hipjit_optional";
constexpr std::string_view kEndMark = "__hipjit_end_optional";

struct OptionalDeclaration {
  std::string_view text;
  std::string_view name{};  // empty for a typedef and for an operator, which always stay
};

// It knows only the forms that hipjit's own headers have. `first` has been taken already.
OptionalDeclaration take_declaration(std::string_view first, std::string_view& rest) {
  std::string_view name;
  bool is_operator = false;
  int angles = 0;
  std::string_view previous;
  for (std::string_view token = first; !token.empty() && token != ";";
       previous = token, token = next_code_token(rest)) {
    is_operator |= token == "operator";
    if (name.empty() && !is_operator) angles += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (token == "(" && name.empty() && angles == 0 && previous != "__attribute__") name = previous;
    if (token == "(" || token == "{") take_to_closing_bracket(rest);
    if (token == "{") break;
  }
  return {.text = {first.data(), rest.data()}, .name = is_operator ? "" : name};
}

}  // namespace

std::string without_unused_functions(std::string_view preprocessed) {
  std::unordered_map<std::string_view, std::vector<std::string_view>> unused;  // by name
  std::vector<std::string_view> kept;
  Edits edits;
  std::string_view rest = preprocessed;
  for (std::size_t at = 0; (at = rest.find(kBeginMark)) != std::string_view::npos;) {
    kept.push_back(rest.substr(0, at));
    edits[&rest[at]] = {kBeginMark.size(), ""};
    rest.remove_prefix(at + kBeginMark.size());
    std::string_view token;
    while (!(token = next_code_token(rest)).empty() && token != kEndMark) {
      const OptionalDeclaration each = take_declaration(token, rest);
      (each.name.empty() ? kept : unused[each.name]).push_back(each.text);
    }
    if (!token.empty()) edits[token.data()] = {token.size(), ""};
  }
  for (kept.push_back(rest); !kept.empty();) {
    const std::string_view text = kept.back();
    kept.pop_back();
    for_each_word(text, [&](std::string_view word) {
      if (auto named = unused.extract(word)) std::ranges::copy(named.mapped(), std::back_inserter(kept));
    });
  }
  for (const auto& [name, declarations] : unused) {
    for (const std::string_view text : declarations) edits[text.data()] = {text.size(), blanked(text)};
  }
  return edited(preprocessed, edits);
}

}  // namespace hipjit
