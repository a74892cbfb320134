#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "hipjit/host/checked_library.h"
#include "hipjit/host/launch.h"

namespace hipjit::driver {

struct HostFunction {
  HostKernel kernel;
  std::string symbol;
};

// A host build of kernels, loaded from memory.
class HostModule {
 public:
  // As a vendor's loader does, it learns the length from the ELF header. Throws kDriver.
  explicit HostModule(const void* image);

  std::map<std::string, HostFunction> functions;
  std::map<std::string, std::span<std::byte>> variables;

 private:
  void load_lockstep_twin(std::string_view code);

  std::unique_ptr<void, int (*)(void*)> library_;
  std::uintptr_t base_ = 0;
  std::unique_ptr<CheckedLibrary> checked_;
  std::unique_ptr<HostModule> lockstep_;
};

}  // namespace hipjit::driver
