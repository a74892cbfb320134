// Runs the system's C++ compiler, and links what it makes into a library that the host device can load.
#pragma once

#include "hipjit/compile/backend/backend.h"
#include "hipjit/compile/host/kernels.h"

namespace hipjit {

inline Strings operator+(Strings a, const Strings& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class HostToolchain {
 public:
  explicit HostToolchain(CompilerInstallation compiler);

  // Of the machine that hipjit runs on.
  static std::uint16_t elf_machine();

  // Finds out which compiler it is, once.
  void identify(const std::string& folder);
  [[nodiscard]] bool is_clang() const { return is_clang_.value(); }

  // What the compiler says is added to the output's log.
  bool run(const Strings& options, const std::string& product, Output& output) const;
  // The options that make code of this kind, after the user's.
  [[nodiscard]] Strings code_options(const HostBuild& build) const;
  // Of a relocatable object. `more` are further inputs and options. Empty if it fails.
  std::string make_library(const Invocation& invocation, const std::string& object, const Strings& more,
                           Output& output) const;
  // The same, for a library that will use the variables of another.
  std::string make_lockstep_twin(const Invocation& invocation, const std::string& object, Output& output) const;

 private:
  CompilerInstallation compiler_;
  Fd observer_;
  std::optional<bool> is_clang_;
  bool has_unaligned_moves_ = false;
};

}  // namespace hipjit
