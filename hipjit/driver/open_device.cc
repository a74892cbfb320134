#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

#include "hipjit/base/file.h"
#include "hipjit/base/library.h"
#include "hipjit/base/per_process.h"
#include "hipjit/driver/backends.h"
#include "hipjit/error.h"

namespace hipjit::driver {
namespace {

std::atomic<bool> exiting{false};

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Backend>> backends;  // by kind and by the setting that chose the library
  std::map<std::pair<Backend*, int>, std::unique_ptr<Device>> devices;
};

std::string hip_library(const Config& config) {
  std::string path = config.hip.empty() ? find_library({"libamdhip64.so"}, "ROCM_PATH", "/opt/rocm") : config.hip;
  if (path.empty()) throw Error(ErrorCode::kNoDevice, "the HIP runtime was not found; set ROCM_PATH or HIPJIT_HIP");
  return path;
}

Backend& backend_for(Registry& registry, const std::string& kind, const Config& config) {
  std::unique_ptr<Backend>& backend = registry.backends[kind == "hip" ? kind + config.hip : kind];
  if (backend) return *backend;
  backend = kind == "hip" ? load_hip(hip_library(config)) : kind == "cuda" ? load_cuda("libcuda.so.1") : load_host();
  // Registered after the runtime's own handlers, so it runs before them.
  static_cast<void>(std::atexit([] { exiting = true; }));
  return *backend;
}

Device& open_one(const std::string& kind, std::optional<std::uint64_t> ordinal, const Config& config) {
  static auto* const kRegistry = new PerProcess<Registry>;  // never destroyed
  Registry& registry = kRegistry->get();
  const std::lock_guard lock(registry.mutex);
  Backend& backend = backend_for(registry, kind, config);
  const int count = backend.device_count();
  if (ordinal.value_or(0) >= static_cast<std::uint64_t>(count)) {
    throw Error(ErrorCode::kNoDevice, cat("it has ", count, count == 1 ? " device" : " devices"));
  }
  const int chosen = ordinal ? static_cast<int>(*ordinal) : backend.current_ordinal();
  std::unique_ptr<Device>& device = registry.devices[{&backend, chosen}];
  if (!device) device = backend.open(chosen);
  return *device;
}

}  // namespace

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

Device& open_device(std::string_view id, const Config& config) {
  const Strings parts = split(lower_case(trim(id)), ':');
  const auto ordinal = parts.size() == 2 ? parse_number(parts[1]) : std::nullopt;
  if (!parts.empty() && (!is_among(parts[0], Strings{"hip", "cuda", "host"}) || (parts.size() > 1 && !ordinal))) {
    throw Error(ErrorCode::kInvalidArgument,
                cat(id == config.device ? "HIPJIT_DEVICE: " : "", quote(id),
                    " is no device; devices are hip, cuda and host, or with a number as in hip:1"));
  }
  Strings causes;
  for (const std::string& kind : parts.empty() ? Strings{"hip", "cuda"} : Strings{parts[0]}) {
    try {
      return open_one(kind, ordinal, config);
    } catch (const Error& error) {
      causes.push_back(cat(kind, ": ", error.what()));
    }
  }
  throw Error(ErrorCode::kNoDevice, cat("no device", parts.empty() ? "" : " " + quote(id), " (", join(causes, "; "),
                                        ")", parts.empty() ? "; HIPJIT_DEVICE=host runs kernels on the CPU" : ""));
}

}  // namespace hipjit::driver
