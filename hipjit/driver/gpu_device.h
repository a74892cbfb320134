// What a HIP device and a CUDA device have in common.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "hipjit/base/text.h"
#include "hipjit/binary/targets.h"
#include "hipjit/driver/backends.h"
#include "hipjit/driver/gpu_api.h"
#include "hipjit/error.h"

namespace hipjit::driver {

// A Runtime has:
//   GpuApi api;
//   std::string describe(int status) const;
//   a type Scope, constructed from the runtime and a Context, that makes a device current for its own life.
template <class Runtime>
void check(const Runtime& runtime, int status, std::string_view action) {
  if (status == 0) return;
  throw Error(status == kOutOfMemory ? ErrorCode::kOutOfMemory : ErrorCode::kDriver,
              cat("cannot ", action, ": ", runtime.describe(status)));
}

// `device` is what the vendor's queries take.
template <class Runtime>
int attribute_of(const Runtime& runtime, int device, int attribute) {
  int value = 0;
  check(runtime, runtime.api.get_attribute(&value, attribute, device), "query the device");
  return value;
}

template <class Runtime>
Properties properties_of(const Runtime& runtime, int device, std::string id, const Target& target,
                         const LimitAttributes& attributes) {
  const auto query = [&](int attribute) {
    return static_cast<std::uint32_t>(attribute_of(runtime, device, attribute));
  };
  Limits limits = limits_of(target.name());
  limits.shared_bytes = query(attributes.shared_bytes);
  limits.threads = query(attributes.threads);
  limits.warp_size = query(attributes.warp_size);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    limits.block[axis] = query(attributes.block_x + static_cast<int>(axis));
    limits.grid[axis] = std::min<std::uint64_t>(limits.grid[axis], query(attributes.grid_x + static_cast<int>(axis)));
  }
  std::array<char, 257> name{};
  check(runtime, runtime.api.get_name(name.data(), name.size() - 1, device), "query the device");
  return {std::move(id), name.data(), target, limits};
}

template <class Runtime>
class GpuDevice : public Device {
 public:
  using Context = typename Runtime::Context;

  GpuDevice(const Runtime& runtime, Context context, Properties properties)
      : Device(std::move(properties)), runtime_(runtime), api_(runtime.api), context_(context) {}

  void synchronize() override { call("wait for the device", api_.synchronize); }

  void* load_module(std::string_view code) override { return make("load a module", api_.load_module, code.data()); }
  void unload_module(void* module) noexcept override {
    // If the device cannot be waited for, a launch may still be running the module's code.
    if (release(api_.synchronize)) release(api_.unload_module, module);
  }
  void* function(void* module, const KernelInfo& kernel) override {
    return make("find a kernel in its module", api_.get_function, module, kernel.symbol.c_str());
  }

  void launch(void* function, const LaunchConfig& config, std::uint64_t shared_bytes,
              const void* const* arguments) override {
    const auto narrow = [](auto checked) { return static_cast<unsigned>(checked); };
    call("launch a kernel", api_.launch, function, narrow(config.grid.x), narrow(config.grid.y), narrow(config.grid.z),
         narrow(config.block.x), narrow(config.block.y), narrow(config.block.z), narrow(shared_bytes),
         config.stream.native(), const_cast<void**>(arguments), nullptr);
  }

  void* create_stream() override { return make("create a stream", api_.create_stream, 0U); }
  void destroy_stream(void* stream) noexcept override { release(api_.destroy_stream, stream); }
  void synchronize_stream(void* stream) override { call("wait for a stream", api_.synchronize_stream, stream); }

  void* allocate(std::size_t bytes) override { return make(cat("allocate ", bytes, " bytes"), api_.allocate, bytes); }
  void free(void* memory) noexcept override { release(api_.free, memory); }
  void copy_to_device(void* to, const void* from, std::size_t bytes) override {
    call("copy to the device", api_.copy_to_device, to, from, bytes);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    call("copy from the device", api_.copy_to_host, to, from, bytes);
  }

 protected:
  void call(std::string_view action, auto function, auto... arguments) {
    const typename Runtime::Scope scope(runtime_, context_);
    check(runtime_, function(arguments...), action);
  }

  const Runtime& runtime_;

 private:
  void* make(std::string_view action, auto function, auto... arguments) {
    void* handle = nullptr;
    call(action, function, &handle, arguments...);
    return handle;
  }

  bool release(auto function, auto... arguments) noexcept {
    try {
      if (!is_exiting()) call("", function, arguments...);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const GpuApi api_;
  Context context_;
};

}  // namespace hipjit::driver
