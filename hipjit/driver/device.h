// HIP, CUDA and the host behind one interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "hipjit/binary.h"
#include "hipjit/config.h"
#include "hipjit/device.h"

namespace hipjit::driver {

struct Properties {
  std::string id;
  std::string name;
  Target target;
  Limits limits;
};

// Thread-safe. Handles are the vendor's own. Every call leaves the current device as it found it, and throws kDriver
// or kOutOfMemory on failure; those that release something never throw, and do nothing once the process is exiting.
class Device {
 public:
  explicit Device(Properties properties) : properties_(std::move(properties)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const Properties& properties() const { return properties_; }

  virtual void synchronize() = 0;

  // `code` must outlive the module.
  virtual void* load_module(std::string_view code) = 0;
  // Waits for the launches that may still use it.
  virtual void unload_module(void* module) noexcept = 0;
  // Lives as long as the module.
  virtual void* function(void* module, const KernelInfo& kernel) = 0;
  // The launch has been checked, and `shared_bytes` replaces its own. Allocates nothing on a GPU.
  virtual void launch(void* function, const LaunchConfig& config, std::uint64_t shared_bytes,
                      const void* const* arguments) = 0;

  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) noexcept = 0;
  virtual void synchronize_stream(void* stream) = 0;

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) noexcept = 0;
  virtual void copy_to_device(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_to_host(void* to, const void* from, std::size_t bytes) = 0;

 private:
  Properties properties_;
};

// As hipjit::Device::open(); an empty id means the default. The device lives as long as the process.
Device& open_device(std::string_view id, const Config& config);

}  // namespace hipjit::driver
