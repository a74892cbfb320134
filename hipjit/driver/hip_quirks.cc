#include "hipjit/driver/hip_quirks.h"

#include <memory>
#include <mutex>
#include <shared_mutex>

#include "hipjit/error.h"

namespace hipjit::driver {
namespace {

constexpr int kSharedObjectInitFailed = 303;
constexpr int kCaptureInvalidated = 901;

// Replaces a call, if there is one, by `wrapper(original, arguments...)`.
template <class... Parameters>
void wrap(Call<Parameters...>& call, const auto& wrapper) {
  if (call) call = [wrapper, original = call](Parameters... arguments) { return wrapper(original, arguments...); };
}

bool is_captured(Device& device, void* stream) { return stream != nullptr && device.is_capturing(stream); }

// Before 5.4, a module's kernel that is launched into a capture runs at once and is left out of the graph.
void capture_launches(Device& device) {
  wrap(device.api.launch,
       [&device](auto& launch, void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                 unsigned block_y, unsigned block_z, unsigned shared, void* stream, void** arguments, void** extra) {
         if (!is_captured(device, stream)) {
           return launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, extra);
         }
         const Api& api = device.api;
         const KernelCall call{function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, arguments};
         int state = 0;
         CaptureId id = 0;
         void* graph = nullptr;
         void* const* after = nullptr;
         std::size_t count = 0;
         void* node = nullptr;
         int status = api.get_capture(stream, &state, &id, &graph, &after, &count);
         if (status == 0)
           status = state == kCaptureActive ? api.add_kernel(&node, graph, after, count, &call) : kCaptureInvalidated;
         return status == 0 ? api.set_capture_dependencies(stream, &node, 1, kReplaceDependencies) : status;
       });
}

// Before 6.3, arguments pass through storage that all launches of a kernel share, and graph calls do not lock it.
void keep_graphs_from_launches(Device& device) {
  const auto mutex = std::make_shared<std::shared_mutex>();
  const auto alone = [mutex](auto& call, auto... arguments) {
    const std::unique_lock lock(*mutex);
    return call(arguments...);
  };
  Api& api = device.api;
  wrap(api.add_kernel, alone);
  wrap(api.update_kernel, alone);
  wrap(api.instantiate, alone);
  wrap(api.launch_exec, alone);
  const auto launch = [&device, mutex, alone](auto& call, auto... arguments) {
    if (is_captured(device, std::get<8>(std::tuple(arguments...)))) return alone(call, arguments...);
    const std::shared_lock lock(*mutex);
    return call(arguments...);
  };
  wrap(api.launch, launch);
  wrap(api.launch_cooperative, launch);
  device.shortcut.get_ordinal = nullptr;
}

}  // namespace

void work_around_quirks(Device& device) {
  Api& api = device.api;
  const Version version = device.properties().driver_version;
  if (version < Version{6, 3}) keep_graphs_from_launches(device);
  if (version < Version{5, 4}) capture_launches(device);

  // Releases before some 7.x would run it at once, and leave it out of the graph.
  wrap(api.launch_cooperative, [&device](auto& launch, auto... arguments) {
    if (!is_captured(device, std::get<8>(std::tuple(arguments...)))) return launch(arguments...);
    throw Error(ErrorCode::kUnsupported, "a cooperative launch cannot be captured on HIP");
  });
  // Its one flag is numbered 0 in ROCm 5.
  wrap(api.open_ipc_handle, [](auto& open, void** memory, IpcBytes handle, unsigned flags) {
    const int status = open(memory, handle, flags);
    return status == kInvalidValue ? open(memory, handle, 0) : status;
  });
  // What releases before 6.1 say of another processor's code.
  wrap(api.load_module, [](auto& load, void** module, const void* code) {
    const int status = load(module, code);
    return status == kSharedObjectInitFailed ? kNoBinaryForGpu : status;
  });
  // Before 7, the stream stays invalidated until its next capture.
  wrap(api.end_capture, [&api](auto& end, void* stream, void** graph) {
    const int status = end(stream, graph);
    void* empty = nullptr;
    if (status == kCaptureInvalidated && api.begin_capture(stream, kCaptureRelaxed) == 0 && end(stream, &empty) == 0) {
      api.destroy_graph(empty);
    }
    return status;
  });
  // From 6.4 it fails while another stream is being captured, and crashes if it is given the default stream then.
  wrap(api.allocate_in_stream, [&device, version](auto& allocate, auto... arguments) {
    if (version < Version{6, 4} || !device.is_capturing(nullptr)) return allocate(arguments...);
    throw Error(ErrorCode::kUnsupported, "this HIP cannot allocate in a stream while another is being captured");
  });
}

}  // namespace hipjit::driver
