#include "hipjit/buffer.h"

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/launch/host_memory.h"
#include "hipjit/launch/launch_observer.h"
#include "hipjit/launch/resource.h"

namespace hipjit::detail {
namespace {

using driver::Api;

std::size_t bytes_for(std::size_t count, std::size_t element) {
  if (count <= SIZE_MAX / element) return count * element;
  throw Error(ErrorCode::kOutOfMemory, cat("cannot allocate ", count, " elements of ", element, " bytes"));
}

void check_range(std::string_view what, std::size_t first, std::size_t length, std::size_t count) {
  if (first <= count && length <= count - first) return;
  throw_invalid(
      cat(what, " of ", length, " elements", first > 0 ? cat(" from ", first) : "", ", with a buffer of ", count));
}

// The vendors' own blocking calls may return before a copy has reached the device.
template <class Member, class... Arguments>
void queue(const Memory& memory, std::optional<StreamRef> stream, std::string_view action, Member member,
           Arguments... arguments) {
  driver::Device& device = memory.owner->device.driver;
  const driver::Device::Scope scope(device);
  static_cast<void>(memory.owner->get());
  device.check(device.attempt(action, member, arguments..., stream.value_or(StreamRef()).native()), action);
  if (!stream) device.check(device.attempt(action, &Api::synchronize_stream, nullptr), action);
}

void tell_of_write(const Memory& memory, std::optional<StreamRef> stream) {
  if (LaunchObserver* observer = LaunchObserver::current()) {
    observer->will_write_buffer(memory, stream.value_or(StreamRef()).native());
  }
}

void tell_of_host_memory() {
  if (LaunchObserver* observer = LaunchObserver::current()) observer->will_need_host();
}

void copy_to(const Memory& memory, const void* from, std::size_t length, std::optional<StreamRef> stream) {
  check_range("a copy", 0, length, memory.count);
  if (length == 0) return;
  tell_of_write(memory, stream);
  queue(memory, stream, "copy to the device", &Api::copy, memory.data, from, length * memory.element);
}

}  // namespace

Memory Memory::allocate(const Device& device, std::size_t count, std::size_t element) {
  const std::size_t bytes = bytes_for(count, element);
  if (bytes == 0) return borrow(device, nullptr, 0, element);
  DeviceState& on = DeviceState::of(device);
  const std::string action = cat("allocate ", bytes, " bytes");
  const driver::Device::Scope scope(on.driver);
  void* data = nullptr;
  if (on.driver.failed_with(driver::kOutOfMemory, on.driver.api.allocate(&data, bytes), action)) {
    on.make_room(/*least_retired=*/1);
    // What was allocated in stream order has only gone back to the device's pool.
    if (on.driver.api.allocate_in_stream && on.driver.api.trim_pool) {
      on.driver.call(action, &Api::trim_pool, on.driver.make(action, &Api::get_pool, device.ordinal()), 0UL);
    }
    data = on.driver.make(action, &Api::allocate, bytes);
  }
  return list_buffer(
      {.owner = own(on, data, &Api::free), .data = data, .count = count, .element = element, .exportable = true},
      BufferOwner::kHipjit);
}

Memory Memory::allocate(const Stream& stream, std::size_t count, std::size_t element) {
  const std::size_t bytes = bytes_for(count, element);
  if (bytes == 0) return borrow(stream.device(), nullptr, 0, element);
  DeviceState& on = DeviceState::of(stream.device());
  const driver::Device::Scope scope(on.driver);
  void* queue = stream.native();
  // The memory would belong to the graph, and not exist until that runs.
  if (queue != nullptr && on.driver.is_capturing(queue)) {
    throw Error(ErrorCode::kUnsupported, "cannot allocate in a stream that is being captured; allocate before");
  }
  on.make_room();
  void* data = nullptr;
  const int status =
      on.driver.api.allocate_in_stream ? on.driver.api.allocate_in_stream(&data, bytes, queue) : driver::kDeclined;
  if (status != 0) {
    // Pools need a recent kernel driver, and on HIP that no other stream is being captured. Plain memory is ready at
    // once, and freeing it waits for the device, so it keeps the same order.
    on.driver.forget_error(status);
    Memory plain = allocate(stream.device(), count, element);
    plain.exportable = false;
    return plain;
  }
  const auto release = [&on, stream, queue](void* memory) {
    // A graph would free it at each launch; and HIP 7 refuses the call during any stream's capture.
    const bool is_captured = on.driver.is_capturing(queue) || on.driver.is_capturing(nullptr);
    const int freed = is_captured ? driver::kDeclined : on.driver.api.free_in_stream(memory, queue);
    if (freed != 0) on.retire(own(on, memory, &Api::free));
    return freed;
  };
  return list_buffer(
      {.owner = std::make_shared<const Resource>(on, data, release), .data = data, .count = count, .element = element},
      BufferOwner::kHipjit);
}

Memory Memory::borrow(const Device& device, void* data, std::size_t count, std::size_t element) {
  const driver::Device::Scope scope(DeviceState::of(device).driver);
  return list_buffer({.owner = std::make_shared<const Resource>(DeviceState::of(device), data, nullptr),
                      .data = data,
                      .count = count,
                      .element = element},
                     BufferOwner::kApplication);
}

Memory Memory::map_host(const Device& device, void* data, std::size_t count, std::size_t element) {
  if (count == 0) return borrow(device, nullptr, 0, element);
  DeviceState& on = DeviceState::of(device);
  const auto keep_registered = [registration = register_host_memory(on, data, count * element)](void*) { return 0; };
  void* mapped = on.driver.make("map host memory", &Api::get_device_pointer, data, 0U);
  return list_buffer({.owner = std::make_shared<const Resource>(on, mapped, keep_registered),
                      .data = mapped,
                      .count = count,
                      .element = element},
                     BufferOwner::kHipjit);
}

Memory Memory::open(const Device& device, const IpcHandle& handle, std::size_t element) {
  if (handle.bytes == 0 || handle.bytes % element != 0) {
    throw_invalid(
        cat("the IPC handle names ", handle.bytes, " bytes, which are no array of ", element, "-byte elements"));
  }
  DeviceState& on = DeviceState::of(device);
  void* base = on.driver.make("open an IPC handle, which must be another living process's", &Api::open_ipc_handle,
                              handle.native, driver::kIpcEnablesPeers);
  return list_buffer({.owner = own(on, base, &Api::close_ipc_handle),
                      .data = static_cast<char*>(base) + handle.offset,
                      .count = handle.bytes / element,
                      .element = element},
                     BufferOwner::kHipjit);
}

IpcHandle Memory::ipc_handle() const {
  if (!exportable || count == 0) {
    throw Error(ErrorCode::kUnsupported,
                "only a buffer that was allocated with a Device, and is not empty, has an IPC handle");
  }
  void* base = owner->get_checked();
  IpcHandle handle{.native = {},
                   .offset = static_cast<std::uint64_t>(static_cast<char*>(data) - static_cast<char*>(base)),
                   .bytes = count * element};
  owner->device.driver.call("make an IPC handle", &Api::get_ipc_handle, &handle.native, base);
  return handle;
}

Memory Memory::slice(std::size_t first, std::size_t length) const {
  check_range("a slice", first, length, count);
  return {.owner = owner,
          .data = static_cast<char*>(data) + first * element,
          .count = length,
          .element = element,
          .exportable = exportable};
}

void Memory::write(const void* from, std::size_t length, std::optional<StreamRef> stream) const {
  tell_of_host_memory();
  copy_to(*this, from, length, stream);
}

void Memory::read(void* to, std::size_t length, std::optional<StreamRef> stream) const {
  check_range("a copy", 0, length, count);
  tell_of_host_memory();
  if (length > 0) queue(*this, stream, "copy from the device", &Api::copy, to, data, length * element);
}

void Memory::copy_from(const Memory& other, std::optional<StreamRef> stream) const {
  check_same_backend(owner->device, other.owner->device, "copy from a buffer");
  static_cast<void>(other.owner->get_checked());
  // A blocking copy follows the default stream's work, and that is so on both devices.
  if (DeviceState& source = other.owner->device; !stream && &source != &owner->device) {
    source.driver.call("wait for the device to copy from", &Api::synchronize_stream, nullptr);
  }
  copy_to(*this, other.data, other.count, stream);
}

void Memory::fill(const void* value, std::optional<StreamRef> stream) const {
  constexpr std::string_view kAction = "fill a buffer";
  const std::string_view bytes(static_cast<const char*>(value), element);
  if (count == 0) return;
  tell_of_write(*this, stream);
  if (element == 1) queue(*this, stream, kAction, &Api::fill8, data, value_at<std::uint8_t>(bytes, 0), count);
  if (element == 2) queue(*this, stream, kAction, &Api::fill16, data, value_at<std::uint16_t>(bytes, 0), count);
  if (element == 4) queue(*this, stream, kAction, &Api::fill32, data, value_at<std::uint32_t>(bytes, 0), count);
}

}  // namespace hipjit::detail
