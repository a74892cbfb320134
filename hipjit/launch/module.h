#pragma once

#include <memory>

#include "hipjit/base/mutex.h"
#include "hipjit/launch/resource.h"
#include "hipjit/memory_range.h"
#include "hipjit/module.h"

namespace hipjit::detail {

// A __device__ or __constant__ variable.
struct ModuleVariable {
  std::string name;
  MemoryRange range;
  bool is_writable;  // by a kernel
  // The loader or the runtime puts addresses there, as of functions and string literals.
  bool is_relocated;
};

// Thread-safe.
class LoadedModule {
 public:
  // It may wait for the device. Throws kUnsupported for code that still has to be linked.
  static std::shared_ptr<const LoadedModule> load(DeviceState& device, const Binary& binary);

  // A module that loads its code on first use.
  LoadedModule(DeviceState& on, Binary from) : device(on), binary(std::move(from)) {}
  // The module that `loader` has loaded, with the Binary of a later request for the same code.
  LoadedModule(std::shared_ptr<const LoadedModule> loader, Binary from)
      : device(loader->device), binary(std::move(from)), loader_(std::move(loader)) {}
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule();

  // Loads it again after a reset.
  [[nodiscard]] void* native() const;
  // Those whose addresses the runtime gives.
  [[nodiscard]] std::vector<ModuleVariable> variables() const;

  // Null if this one loads the code itself.
  [[nodiscard]] const std::shared_ptr<const LoadedModule>& loader() const { return loader_; }

  DeviceState& device;
  const Binary binary;

 private:
  [[nodiscard]] std::shared_ptr<const Resource> load_code() const;

  const std::shared_ptr<const LoadedModule> loader_;
  mutable Mutex mutex_;
  mutable std::shared_ptr<const Resource> loaded_ HIPJIT_GUARDED_BY(mutex_);
  unsigned generation_ = fork_generation();
};
using ModulePtr = std::shared_ptr<const LoadedModule>;

}  // namespace hipjit::detail
