#include "hipjit/base/library.h"
#include "hipjit/driver/gpu_device.h"

namespace hipjit::driver {
namespace {

class Hip : public Backend {
 public:
  using Context = int;

  class Scope {
   public:
    Scope(const Hip& hip, int ordinal) : hip_(hip), ordinal_(ordinal), before_(hip.current()) {
      if (before_ != ordinal_) check(hip, hip.set_device_(ordinal_), "switch to the device");
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (before_ != ordinal_) hip_.set_device_(before_);
    }

   private:
    const Hip& hip_;
    int ordinal_;
    int before_;
  };

  explicit Hip(const std::string& path) : library_(path) {
    library_.bind(api.init, "hipInit");
    library_.bind(api.get_device_count, "hipGetDeviceCount");
    library_.bind(api.get_attribute, "hipDeviceGetAttribute");
    library_.bind(api.get_name, "hipDeviceGetName");
    library_.bind(api.synchronize, "hipDeviceSynchronize");
    library_.bind(api.load_module, "hipModuleLoadData");
    library_.bind(api.unload_module, "hipModuleUnload");
    library_.bind(api.get_function, "hipModuleGetFunction");
    library_.bind(api.launch, "hipModuleLaunchKernel");
    library_.bind(api.create_stream, "hipStreamCreateWithFlags");
    library_.bind(api.destroy_stream, "hipStreamDestroy");
    library_.bind(api.synchronize_stream, "hipStreamSynchronize");
    library_.bind(api.allocate, "hipMalloc");
    library_.bind(api.free, "hipFree");
    library_.bind(api.copy_to_device, "hipMemcpyHtoD");
    library_.bind(api.copy_to_host, "hipMemcpyDtoH");
    library_.bind(get_device_, "hipGetDevice");
    library_.bind(set_device_, "hipSetDevice");
    library_.bind(get_error_name_, "hipGetErrorName");
    // With no GPU, ROCm 6 says hipErrorNoDevice and ROCm 5 hipErrorInvalidDevice.
    if (const int status = api.init(0); status != 0) {
      throw Error(ErrorCode::kNoDevice, cat(path, " finds no GPU: ", describe(status)));
    }
  }

  [[nodiscard]] std::string describe(int status) const { return cat(get_error_name_(status), " (", status, ")"); }

  int device_count() override {
    int count = 0;
    return api.get_device_count(&count) == 0 ? count : 0;
  }
  int current_ordinal() override { return current(); }

  std::unique_ptr<Device> open(int ordinal) override {
    return std::make_unique<GpuDevice<Hip>>(
        *this, ordinal, properties_of(*this, ordinal, cat("hip:", ordinal), target_of(ordinal), hip::kLimits));
  }

  GpuApi api{};

 private:
  [[nodiscard]] int current() const {
    int ordinal = 0;
    check(*this, get_device_(&ordinal), "find the current device");
    return ordinal;
  }

  [[nodiscard]] Target target_of(int ordinal) const {
    auto get_properties = library_.find<int (*)(void*, int)>("hipGetDevicePropertiesR0600");
    const std::size_t offset = get_properties != nullptr ? hip::kArchOffsetR0600 : hip::kArchOffset;
    if (get_properties == nullptr) library_.bind(get_properties, "hipGetDeviceProperties");
    alignas(16) std::array<char, 8192> properties{};  // several times any release's structure
    check(*this, get_properties(properties.data(), ordinal), "query the device");
    return Target::parse(&properties[offset]);
  }

  Library library_;
  int (*get_device_)(int*) = nullptr;
  int (*set_device_)(int) = nullptr;
  const char* (*get_error_name_)(int) = nullptr;
};

}  // namespace

std::unique_ptr<Backend> load_hip(const std::string& library) { return std::make_unique<Hip>(library); }

}  // namespace hipjit::driver
