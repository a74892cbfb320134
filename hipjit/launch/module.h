#pragma once

#include <memory>
#include <string>

#include "hipjit/base/per_process.h"
#include "hipjit/binary/launch_check.h"
#include "hipjit/binary/signature.h"
#include "hipjit/driver/device.h"
#include "hipjit/module.h"

namespace hipjit::detail {

class LoadedModule {
 public:
  // Throws kUnsupported for code that still has to be linked.
  LoadedModule(driver::Device& on, Binary from);
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule();

  driver::Device& device;
  const Binary binary;
  void* const native;

 private:
  unsigned generation_ = fork_generation();
};

class Function {
 public:
  // A null signature is checked at each launch instead.
  Function(std::shared_ptr<const LoadedModule> owner, const std::string& name, const SignatureInfo* signature);

  const std::shared_ptr<const LoadedModule> module;
  const KernelInfo& info;
  const SignatureCheck signature_check;
  const LaunchCheck launch_check;
  void* native = nullptr;
};

}  // namespace hipjit::detail
