// The CPU as a device.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "hipjit/base/per_process.h"
#include "hipjit/base/spawn.h"
#include "hipjit/code/names.h"
#include "hipjit/code/targets.h"
#include "hipjit/driver/backends.h"
#include "hipjit/error.h"
#include "hipjit/host/grid.h"
#include "hipjit/host/launch_memory.h"
#include "hipjit/host/module.h"
#include "hipjit/host/queue.h"

namespace hipjit::driver {
namespace {

constexpr std::size_t kAlignment = alignof(AlignedBytes);

template <class Work>
int submit(void* stream, const Work& work) {
  is_host_capturing(stream) ? capture_on_host(stream, work) : work();
  return 0;
}

template <class T>
int fill(void* to, T value, std::size_t count, void* stream) {
  return submit(stream, [=] { std::fill_n(static_cast<T*>(to), count, value); });
}

void add_memory_calls(Api& api) {
  api.get_memory = [](std::size_t* free, std::size_t* total) {
    const auto bytes = [](int pages) { return static_cast<std::size_t>(sysconf(pages) * sysconf(_SC_PAGESIZE)); };
    *free = bytes(_SC_AVPHYS_PAGES);
    *total = bytes(_SC_PHYS_PAGES);
    return 0;
  };
  api.allocate = [](void** memory, std::size_t bytes) {
    return bytes < PTRDIFF_MAX && posix_memalign(memory, kAlignment, bytes + kGapAfterAllocation) == 0 ? 0
                                                                                                       : kOutOfMemory;
  };
  api.free = [](void* memory) {
    std::free(memory);
    return 0;
  };
  api.allocate_managed = [allocate = api.allocate](void** memory, std::size_t bytes, unsigned) {
    return allocate(memory, bytes);
  };
  api.allocate_in_stream = [allocate = api.allocate](void** memory, std::size_t bytes, void*) {
    return allocate(memory, bytes);
  };
  api.free_in_stream = [](void* memory, void*) {
    std::free(memory);
    return 0;
  };
  api.copy = [](void* to, const void* from, std::size_t bytes, void* stream) {
    return submit(stream, [=] { std::memmove(to, from, bytes); });
  };
  api.fill8 = fill<unsigned char>;
  api.fill16 = fill<unsigned short>;
  api.fill32 = fill<unsigned>;
  api.register_host = [](void*, std::size_t, unsigned) { return 0; };
  api.unregister_host = [](void*) { return 0; };
  api.get_device_pointer = [](void** pointer, void* host, unsigned) {
    *pointer = host;
    return 0;
  };
}

void add_module_calls(Api& api) {
  api.load_module = [](void** module, const void* code) {
    *module = new HostModule(code);
    return 0;
  };
  api.unload_module = [](void* module) {
    delete static_cast<HostModule*>(module);
    return 0;
  };
  api.get_function = [](void** function, void* module, const char* symbol) {
    auto& functions = static_cast<HostModule*>(module)->functions;
    const auto found = functions.find(symbol);
    if (found == functions.end()) return kNotFound;
    *function = &found->second;
    return 0;
  };
  api.get_variable = [](void** data, std::size_t* bytes, void* module, const char* symbol) {
    const auto& variables = static_cast<HostModule*>(module)->variables;
    const auto found = variables.find(symbol);
    if (found == variables.end()) return kNotFound;
    *data = found->second.data();
    *bytes = found->second.size();
    return 0;
  };
  // A core runs one block at a time, whatever its size.
  api.get_occupancy = [](int* blocks, void*, int, std::size_t) {
    *blocks = 1;
    return 0;
  };
  api.suggest_block = [](int* threads, void*, std::size_t, int most) {
    *threads = std::min(256, most);
    return 0;
  };
}

Properties host_properties(const std::string& name) {
  Limits limits = limits_of(name);
  limits.multiprocessors = usable_cores();
  return {.id = name,
          .ordinal = 0,
          .name = "CPU",
          .target = Target::parse(name),
          .limits = limits,
          .reset_keeps = ResetKeeps::kEverything};
}

class HostDevice : public Device {
 public:
  explicit HostDevice(const std::string& id) : Device(host_properties(id), {}) {
    api.synchronize = api.reset = [] { return 0; };
    api.launch = [this](void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, void* stream, void** arguments, void**) {
      const KernelCall call{.function = function,
                            .grid = {grid_x, grid_y, grid_z},
                            .block = {block_x, block_y, block_z},
                            .shared_bytes = shared,
                            .arguments = arguments};
      is_host_capturing(stream) ? capture_on_host(stream, with_own_arguments(call)) : run(call);
      return 0;
    };
    add_memory_calls(api);
    add_module_calls(api);
    add_host_queue_calls(api, [this](const KernelCall& call) { return with_own_arguments(call); });
  }

 private:
  void run(const KernelCall& call) {
    const HostFunction& function = *static_cast<HostFunction*>(call.function);
    std::optional<LaunchMemory> memory;
    const std::optional<std::string> failure =
        runner_.get().run({.kernel = function.kernel,
                           .grid = call.grid,
                           .block = call.block,
                           .shared_bytes = call.shared_bytes,
                           .arguments = call.arguments,
                           .memory = function.kernel.checked != nullptr ? &memory.emplace() : nullptr});
    if (failure) throw Error(ErrorCode::kDriver, cat("kernel ", demangle(function.symbol).name, " failed ", *failure));
  }

  HostWork with_own_arguments(KernelCall call) {
    struct Copies {
      std::vector<std::vector<AlignedBytes>> values;
      std::vector<void*> pointers;
    };
    const HostKernel& kernel = static_cast<HostFunction*>(call.function)->kernel;
    const auto copies = std::make_shared<Copies>();
    for (std::size_t i = 0; i < kernel.descriptor->argument_count; ++i) {
      const std::size_t size = kernel.size_of_argument(i);
      void* copy = copies->values.emplace_back(size / kAlignment + 1).data();
      copies->pointers.push_back(std::memcpy(copy, call.arguments[i], size));
    }
    call.arguments = copies->pointers.data();
    return [this, call, copies] { run(call); };
  }

  [[nodiscard]] std::string describe(int status) const override {
    return status == kOutOfMemory ? "out of memory" : status == kNotSupported ? "unsupported" : "invalid argument";
  }

  PerProcess<GridRunner> runner_;
};

class Host : public Backend {
 public:
  explicit Host(std::string name) : name_(std::move(name)) {}

  int device_count() override { return 1; }
  int current_ordinal() override { return 0; }
  std::unique_ptr<Device> open(int /*ordinal*/) override { return std::make_unique<HostDevice>(name_); }

 private:
  std::string name_;
};

}  // namespace

std::unique_ptr<Backend> load_host(const std::string& name) { return std::make_unique<Host>(name); }

}  // namespace hipjit::driver
