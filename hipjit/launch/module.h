#pragma once

#include <memory>
#include <mutex>

#include "hipjit/launch/resource.h"
#include "hipjit/module.h"

namespace hipjit::detail {

// Thread-safe.
class LoadedModule {
 public:
  // Throws kUnsupported for code that still has to be linked.
  LoadedModule(DeviceState& on, Binary from);
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule();

  // Loads it again after a reset.
  [[nodiscard]] void* native() const;

  DeviceState& device;
  const Binary binary;

 private:
  void load() const;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Resource> loaded_;
  unsigned generation_ = fork_generation();
};

}  // namespace hipjit::detail
