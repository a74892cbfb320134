#include "hipjit/compile/host/kernels.h"

#include "hipjit/base/tokens.h"
#include "hipjit/code/host_object.h"
#include "hipjit/code/kernel_declarations.h"
#include "hipjit/compile/host/edits.h"

namespace hipjit {
namespace {

// compile/headers/host/ puts these in the text.
constexpr std::string_view kKernelMark = "__hipjit_global";
constexpr std::string_view kBoundsMark = "__hipjit_bounds";
constexpr std::string_view kIndexStorageMark = "__hipjit_index_storage";

// Takes the text up to the parenthesis that closes an open one, or all of it, and gives it on one line.
std::string take_list(std::string_view& rest, bool without_defaults) {
  std::string text;
  bool in_default = false;
  for (int depth = 0, angles = 0;;) {
    const char* previous_end = rest.data();
    const std::string_view token = next_code_token(rest);
    if (token == "(" || token == "{" || token == "[") ++depth;
    if (token.empty() || ((token == ")" || token == "}" || token == "]") && --depth < 0)) return text;
    if (depth == 0 && token == "<") ++angles;
    if (depth == 0 && token == ">") angles = std::max(angles - 1, 0);
    if (without_defaults && depth == 0 && angles == 0 && (token == "=" || token == ",")) in_default = token == "=";
    if (!in_default) text += cat(token.data() == previous_end ? "" : " ", token);
  }
}

std::string descriptor_for(std::string_view parameters, const std::string& bounds) {
  return cat(" typedef void __hipjit_signature(", take_list(parameters, /*without_defaults=*/true),
             "); __attribute__((used)) static constexpr auto ", host::kDescriptorName,
             " = ::__hipjit::descriptor(static_cast<__hipjit_signature*>(nullptr), ::__hipjit::first(", bounds, "));");
}

// The body becomes a lambda, or else only begins by reading its indices.
void wrap_body(const KernelDeclaration& kernel, std::string_view text, const std::string& bounds,
               const HostBuild& build, Edits& edits) {
  const char* const open = &kernel.whole.back();
  std::string_view rest(open + 1, text.end());
  const std::string_view close = take_to_closing_bracket(rest);
  if (close.empty()) return;
  // GCC does not instrument a struct that is passed to a call or returned from one, unless the call is inlined.
  edits[kernel.keyword.data()].second =
      build.is_checked ? " __attribute__((used, flatten)) " : " __attribute__((used)) ";
  std::string head = cat("{", descriptor_for(kernel.parameters, bounds));
  if (build.has_loops()) {
    for (std::string_view body(open, close.data()), token; !(token = next_code_token(body)).empty();) {
      if (token == "__func__" || token == "__FUNCTION__")
        edits[token.data()] = {token.size(), "__hipjit_function_name"};
    }
    head += " __attribute__((unused)) static constexpr const auto& __hipjit_function_name = __func__;";
    edits[open] = {1, head + " ::__hipjit::run([=]() mutable -> void {"};
    edits[close.data()] = {1, "}); }"};
    return;
  }
  edits[open] = {1, head + " ::__hipjit::enter();"};
  if (build.is_checked) edits[close.data()] = {1, " __hipjit_tell(::__hipjit::Event::kKernelEnd, nullptr, 0); }"};
}

// The compiler may copy or merge calls, so their addresses do not tell which barrier of the source a thread is at.
void number_barriers(std::string_view text, Edits& edits) {
  std::string_view rest = text.substr(std::min(text.find(kPreludeEnd), text.size()));
  int count = 0;
  for (std::string_view previous, token; !(token = next_code_token(rest)).empty(); previous = token) {
    const bool is_declared = is_identifier(previous) && previous != "else" && previous != "return" && previous != "do";
    if (!token.starts_with("__syncthreads") || is_declared || previous == ":" || previous == "." || previous == "&")
      continue;
    edits[token.data()] = {
        token.size(), cat("(__hipjit_tell(::__hipjit::Event::kBarrierSite, nullptr, ", ++count, "), ", token, ")")};
  }
}

std::string annotated(std::string_view text, const HostBuild& build) {
  Edits edits;
  std::map<const char*, std::string> bounds;  // by where they stand
  for (std::string_view rest = text, token; !(token = next_code_token(rest)).empty();) {
    if (token == kKernelMark) {
      edits[token.data()] = {token.size(), " "};
    } else if (token == kIndexStorageMark && build.is_checked) {
      edits[token.data()] = {token.size(), R"(extern __attribute__((visibility("hidden"))) const)"};
    } else if (token == kIndexStorageMark) {
      edits[token.data()] = {token.size(), build.is_lockstep || build.is_relocatable
                                               ? R"(__attribute__((weak, visibility("hidden"))))"
                                               : "static"};
    } else if (token == kBoundsMark) {
      next_code_token(rest);
      bounds[token.data()] = take_list(rest, /*without_defaults=*/false);
      const std::string_view whole(token.data(), rest.data());
      edits[token.data()] = {whole.size(), blanked(whole)};
    }
  }
  for (const KernelDeclaration& kernel : kernel_declarations_in(text, kKernelMark)) {
    if (!kernel.whole.ends_with('{')) continue;
    const auto own = bounds.lower_bound(kernel.whole.data());
    const bool has_bounds = own != bounds.end() && own->first < &kernel.whole.back() && !own->second.empty();
    wrap_body(kernel, text, has_bounds ? own->second : "0", build, edits);
  }
  if (build.is_checked) number_barriers(text, edits);
  return edited(text, edits);
}

// Gives every loop a step. Without one, `continue` jumps straight back, and its lanes would start their next turn
// while the others are still in this one.
std::string with_loop_steps(std::string_view text) {
  struct Group {
    std::string_view keyword;
    const char* open;
  };
  Edits edits;
  std::vector<Group> groups;
  std::string_view rest = text.substr(std::min(text.find(kPreludeEnd), text.size()));
  std::string_view previous;
  for (std::string_view token = next_token(rest); !token.empty(); previous = token, token = next_token(rest)) {
    if (token == "(") groups.push_back({previous, token.data()});
    if (token != ")" || groups.empty()) continue;
    const Group group = groups.back();
    groups.pop_back();
    if (group.keyword == "for" && previous == ";") edits[token.data()] = {0, "::__hipjit::end_turn()"};
    if (std::string_view after = rest; group.keyword == "while" && next_token(after) != ";") {
      edits[group.keyword.data()] = {group.keyword.size(), "for"};
      edits[group.open] = {1, "(;"};
      edits[token.data()] = {0, ";::__hipjit::end_turn()"};
    }
  }
  return edited(text, edits);
}

}  // namespace

bool may_need_lockstep(std::string_view text) { return contains(text, "__hipjit::Unmasked{}"); }

std::string annotate_kernels(std::string_view text, const HostBuild& build) {
  const std::string source = annotated(text, build);
  return build.is_lockstep ? with_loop_steps(source) : source;
}

}  // namespace hipjit
