#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "hipjit/binary/launch_check.h"
#include "hipjit/binary/signature.h"
#include "hipjit/launch/module.h"

namespace hipjit::detail {

// One kernel of a loaded module. Thread-safe.
class Function {
 public:
  // A null signature is checked at each launch instead.
  Function(std::shared_ptr<const LoadedModule> owner, const std::string& name, const SignatureInfo* signature);

  // The caller of these two holds a Scope. They find the kernel again after a reset.
  [[nodiscard]] void* native() const {
    if (epoch_.load(std::memory_order_acquire) != device.epoch()) resolve();
    return native_.load(std::memory_order_relaxed);
  }
  // Throws for a launch that cannot run.
  [[nodiscard]] driver::KernelCall call(const LaunchConfig& config, const void* const* values) const;

  const std::shared_ptr<const LoadedModule> module;
  driver::Device& device;
  const KernelInfo& info;
  const SignatureCheck signature_check;
  const LaunchCheck launch_check;

 private:
  void resolve() const;

  mutable std::atomic<void*> native_{nullptr};
  mutable std::atomic<std::uint32_t> epoch_{0};
};

using FunctionPtr = std::shared_ptr<const Function>;

// `values` has a pointer for each of the kernel's arguments, which have been checked.
void launch(const FunctionPtr& function, const LaunchConfig& config, const void* const* values);

}  // namespace hipjit::detail
