// The CPU as a device. All work is done by the time the call that asks for it returns, so streams are only names.
#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>

#include "hipjit/base/file.h"
#include "hipjit/base/per_process.h"
#include "hipjit/binary/targets.h"
#include "hipjit/driver/backends.h"
#include "hipjit/driver/host_grid.h"
#include "hipjit/error.h"

namespace hipjit::driver {
namespace {

// The loader takes a name that it has seen for the same library, and descriptor numbers come round again. So each
// load spells the path in a way of its own.
std::string unique_path_of(const Fd& file) {
  static std::atomic<std::uint64_t> loads{0};
  std::string path = "/proc/self/";
  for (std::uint64_t bits = ++loads; bits != 0; bits >>= 1U) path += (bits & 1U) != 0 ? "./" : "/";
  return cat(path, "fd/", file.get());
}

class HostModule {
 public:
  explicit HostModule(std::string_view code) : library_(nullptr, dlclose) {
    const Fd file = memory_file("hipjit-module", code);
    if (!file) throw Error(ErrorCode::kDriver, "cannot load a module from memory: " + error_text(errno));
    library_.reset(dlopen(unique_path_of(file).c_str(), RTLD_NOW | RTLD_LOCAL));
    link_map* map = nullptr;
    void* state = library_ ? dlsym(library_.get(), std::string(host::kStateFunction).c_str()) : nullptr;
    if (state == nullptr || dlinfo(library_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
      throw Error(ErrorCode::kDriver, cat("cannot load a module: ", dlerror()));
    }
    // A static kernel has no dynamic symbol.
    const auto loaded = [&](const ElfSymbol& symbol) {
      return reinterpret_cast<void*>(map->l_addr + symbol.raw.st_value);  // NOLINT(performance-no-int-to-ptr)
    };
    for (const auto& [kernel, record] : host::kernel_symbols(Elf(code))) {
      kernels_[std::string(kernel.name)] = {loaded(kernel), static_cast<host::KernelRecord*>(loaded(record))->invoke,
                                            reinterpret_cast<host::ThreadState* (*)()>(state)};
    }
  }

  HostKernel& kernel(const std::string& symbol) {
    const auto found = kernels_.find(symbol);
    if (found == kernels_.end()) throw Error(ErrorCode::kDriver, cat("cannot find ", symbol, " in its module"));
    return found->second;
  }

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
  std::map<std::string, HostKernel> kernels_;
};

class HostDevice : public Device {
 public:
  HostDevice() : Device({"host", "CPU", Target::parse("host"), limits_of("host")}) {}

  void synchronize() override {}

  void* load_module(std::string_view code) override { return std::make_unique<HostModule>(code).release(); }
  void unload_module(void* module) noexcept override { delete static_cast<HostModule*>(module); }
  void* function(void* module, const KernelInfo& kernel) override {
    return &static_cast<HostModule*>(module)->kernel(kernel.symbol);
  }

  void launch(void* function, const LaunchConfig& config, std::uint64_t /*shared_bytes*/,
              const void* const* arguments) override {
    const auto narrow = [](const Dim3& size) {
      return std::array{static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.y),
                        static_cast<std::uint32_t>(size.z)};
    };
    const std::string failure =
        runner_.get().run({*static_cast<HostKernel*>(function), narrow(config.grid), narrow(config.block), arguments});
    if (!failure.empty()) throw Error(ErrorCode::kDriver, "a kernel failed " + failure);
  }

  void* create_stream() override { return allocate(1); }
  void destroy_stream(void* stream) noexcept override { free(stream); }
  void synchronize_stream(void* /*stream*/) override {}

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t kAlignment = 256;  // as on a GPU
    void* memory = nullptr;
    if (posix_memalign(&memory, kAlignment, bytes) == 0) return memory;
    throw Error(ErrorCode::kOutOfMemory, cat("cannot allocate ", bytes, " bytes"));
  }
  void free(void* memory) noexcept override { std::free(memory); }
  void copy_to_device(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }

 private:
  PerProcess<GridRunner> runner_;
};

class Host : public Backend {
 public:
  int device_count() override { return 1; }
  int current_ordinal() override { return 0; }
  std::unique_ptr<Device> open(int /*ordinal*/) override { return std::make_unique<HostDevice>(); }
};

}  // namespace

std::unique_ptr<Backend> load_host() { return std::make_unique<Host>(); }

}  // namespace hipjit::driver
