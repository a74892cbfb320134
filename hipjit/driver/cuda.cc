// A device is its primary context, which is the one that CUDA's runtime API, and so HIP on NVIDIA, uses.
#include "hipjit/base/library.h"
#include "hipjit/driver/gpu_device.h"

namespace hipjit::driver {
namespace {

class Cuda : public Backend {
 public:
  struct Context {
    void* handle;
    int ordinal;
  };

  class Scope {
   public:
    Scope(const Cuda& cuda, Context context) : cuda_(cuda) {
      cuda.get_context_(&before_);
      if (before_ == context.handle) return;
      check(cuda, cuda.set_context_(context.handle), "switch to the device");
      // A thread with no context is on device 0 already, so that one can stay.
      restore_ = before_ != nullptr || context.ordinal != 0;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (restore_) cuda_.set_context_(before_);
    }

   private:
    const Cuda& cuda_;
    void* before_ = nullptr;
    bool restore_ = false;
  };

  explicit Cuda(const std::string& path) {
    const Library library(path);
    library.bind(api.init, "cuInit");
    library.bind(api.get_device_count, "cuDeviceGetCount");
    library.bind(api.get_attribute, "cuDeviceGetAttribute");
    library.bind(api.get_name, "cuDeviceGetName");
    library.bind(api.synchronize, "cuCtxSynchronize");
    library.bind(api.load_module, "cuModuleLoadData");
    library.bind(api.unload_module, "cuModuleUnload");
    library.bind(api.get_function, "cuModuleGetFunction");
    library.bind(api.launch, "cuLaunchKernel");
    library.bind(api.create_stream, "cuStreamCreate");
    library.bind(api.destroy_stream, "cuStreamDestroy_v2");
    library.bind(api.synchronize_stream, "cuStreamSynchronize");
    library.bind(api.allocate, "cuMemAlloc_v2");
    library.bind(api.free, "cuMemFree_v2");
    library.bind(api.copy_to_device, "cuMemcpyHtoD_v2");
    library.bind(api.copy_to_host, "cuMemcpyDtoH_v2");
    library.bind(set_function_attribute, "cuFuncSetAttribute");
    library.bind(get_device_, "cuDeviceGet");
    library.bind(retain_context_, "cuDevicePrimaryCtxRetain");
    library.bind(get_context_, "cuCtxGetCurrent");
    library.bind(set_context_, "cuCtxSetCurrent");
    library.bind(get_context_device_, "cuCtxGetDevice");
    library.bind(get_error_name_, "cuGetErrorName");
    if (const int status = api.init(0); status != 0) {
      throw Error(ErrorCode::kNoDevice, cat(path, " finds no GPU: ", describe(status)));
    }
  }

  [[nodiscard]] std::string describe(int status) const {
    const char* name = nullptr;
    get_error_name_(status, &name);
    return cat(name != nullptr ? name : "error", " (", status, ")");
  }

  int device_count() override {
    int count = 0;
    return api.get_device_count(&count) == 0 ? count : 0;
  }
  int current_ordinal() override {
    int device = 0;
    return get_context_device_(&device) == 0 ? device : 0;
  }
  std::unique_ptr<Device> open(int ordinal) override;

  GpuApi api{};
  int (*set_function_attribute)(void*, int, int) = nullptr;

 private:
  int (*get_device_)(int*, int) = nullptr;
  int (*retain_context_)(void**, int) = nullptr;
  int (*get_context_)(void**) = nullptr;
  int (*set_context_)(void*) = nullptr;
  int (*get_context_device_)(int*) = nullptr;
  int (*get_error_name_)(int, const char**) = nullptr;
};

class CudaDevice : public GpuDevice<Cuda> {
 public:
  using GpuDevice::GpuDevice;

  // Without this, a launch may have no more than 48 KiB of shared memory.
  void* function(void* module, const KernelInfo& kernel) override {
    void* found = GpuDevice::function(module, kernel);
    call("allow a kernel all shared memory", runtime_.set_function_attribute, found, cuda::kFunctionMaxDynamicShared,
         static_cast<int>(properties().limits.shared_bytes - kernel.shared_bytes));
    return found;
  }
};

std::unique_ptr<Device> Cuda::open(int ordinal) {
  int device = 0;
  Context context{nullptr, ordinal};
  check(*this, get_device_(&device, ordinal), "open the device");
  check(*this, retain_context_(&context.handle, device), "open the device");
  const Target target = Target::parse(cat("sm_", attribute_of(*this, device, cuda::kCapabilityMajor),
                                          attribute_of(*this, device, cuda::kCapabilityMinor)));
  return std::make_unique<CudaDevice>(*this, context,
                                      properties_of(*this, device, cat("cuda:", ordinal), target, cuda::kLimits));
}

}  // namespace

std::unique_ptr<Backend> load_cuda(const std::string& library) { return std::make_unique<Cuda>(library); }

}  // namespace hipjit::driver
