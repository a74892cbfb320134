#include "hipjit/compile/host/dialect.h"

#include "hipjit/base/tokens.h"
#include "hipjit/code/element.h"
#include "hipjit/code/kernel_declarations.h"
#include "hipjit/compile/host/edits.h"

namespace hipjit {
namespace {

// __shared__ is a specifier here, and no standard attribute may follow one.
void respell_alignas(std::string_view keyword, std::string_view rest, Edits& edits) {
  const std::string_view open = next_code_token(rest);
  const std::string_view close = take_to_closing_bracket(rest);
  if (open != "(" || close.empty()) return;
  edits[keyword.data()] = {keyword.size(), "__attribute__((aligned(::__hipjit::alignment"};
  edits[open.data()] = {1, "<"};
  edits[close.data()] = {1, ">())))"};
}

// GCC evaluates a call's arguments from the right, and HIP's compiler from the left, as both do between braces. It
// matters for the likes of make_float2(random(state), random(state)).
void order_arguments(std::string_view name, std::string_view rest, Edits& edits) {
  const std::string_view type = name.substr(std::string_view("make_").size());
  const Element vector = element_of(type);
  const std::string_view open = next_code_token(rest);
  if (!vector.number || !vector.is_vector || open != "(") return;
  std::uint32_t arguments = 1;
  bool may_have_effects = false;
  std::string_view token;
  for (std::string_view previous; !(token = next_code_token(rest)).empty() && token != ")"; previous = token) {
    if (token == ",") ++arguments;
    may_have_effects |= token == "(" || token == "[" || ((token == "+" || token == "-") && token == previous);
    if (token == "(" || token == "[" || token == "{") take_to_closing_bracket(rest);
  }
  if (token.empty() || arguments != vector.lanes || arguments < 2 || !may_have_effects) return;
  edits[name.data()] = {name.size(), cat("::", type)};
  edits[open.data()] = {1, "{"};
  edits[token.data()] = {1, "}"};
}

// As opposed to a declaration, or a member of something.
bool may_begin_call(std::string_view previous) {
  return previous == "return" || (previous.size() == 1 && contains("=(,{;?+-/", previous));
}

}  // namespace

std::string as_plain_cpp(std::string_view text) {
  Edits edits;
  bool is_inline = false;  // the declaration so far
  bool is_shared = false;
  std::string_view rest = text.substr(std::min(text.find(kPreludeEnd), text.size()));
  for (std::string_view previous, token; !(token = next_code_token(rest)).empty(); previous = token) {
    if (token == ";" || token == "{" || token == "}") {
      is_inline = is_shared = false;
    } else if (token == "inline" || token == "__inline__" || token == "__inline") {
      if (std::exchange(is_inline, true)) edits[token.data()] = {token.size(), " "};  // __forceinline__ is one too
    } else if (token == "__noinline__" && previous != "(" && previous != ",") {
      edits[token.data()] = {token.size(), "__attribute__((noinline))"};
    } else if (token == "thread_local") {
      is_shared = true;
    } else if (token == "alignas" && is_shared) {
      respell_alignas(token, rest, edits);
    } else if (token.starts_with("make_") && may_begin_call(previous)) {
      order_arguments(token, rest, edits);
    }
  }
  return edited(text, edits);
}

}  // namespace hipjit
