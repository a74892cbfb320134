#pragma once

#include <string>
#include <string_view>

namespace hipjit {

// What one compile of a source for the host is for.
struct HostBuild {
  bool is_lockstep = false;
  bool is_checked = false;
  bool is_relocatable = false;

  // Otherwise each call of a kernel runs one thread.
  [[nodiscard]] bool has_loops() const { return !is_lockstep && !is_checked; }
};

// Whether preprocessed source, without its unused functions, has a warp function that takes no mask.
bool may_need_lockstep(std::string_view text);

// Gives the body of each kernel in preprocessed source a descriptor of its parameters and launch bounds, which no C++
// attribute can carry, and puts it in a loop over threads. Every line keeps its number.
std::string annotate_kernels(std::string_view text, const HostBuild& build);

}  // namespace hipjit
