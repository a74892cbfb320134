#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "hipjit/device.h"
#include "hipjit/stream.h"

namespace hipjit {

// Names a Buffer to another process on this machine. Send it as bytes.
struct IpcHandle {
  std::array<std::byte, 64> native{};  // the hipIpcMemHandle_t or CUipcMemHandle
  std::uint64_t offset = 0;            // of the buffer in that allocation, in bytes
  std::uint64_t bytes = 0;
};

namespace detail {

// What Buffer<T> does, for any T. Without a stream, a call waits.
struct HIPJIT_API Memory {
  static Memory allocate(const Device& device, std::size_t count, std::size_t element);
  static Memory allocate(const Stream& stream, std::size_t count, std::size_t element);
  static Memory borrow(const Device& device, void* data, std::size_t count, std::size_t element);
  static Memory map_host(const Device& device, void* data, std::size_t count, std::size_t element);
  static Memory open(const Device& device, const IpcHandle& handle, std::size_t element);

  [[nodiscard]] Memory slice(std::size_t first, std::size_t length) const;
  void write(const void* from, std::size_t length, std::optional<StreamRef> stream) const;
  void read(void* to, std::size_t length, std::optional<StreamRef> stream) const;
  void copy_from(const Memory& other, std::optional<StreamRef> stream) const;
  void fill(const void* value, std::optional<StreamRef> stream) const;
  [[nodiscard]] IpcHandle ipc_handle() const;

  std::shared_ptr<const Resource> owner;
  void* data;
  std::size_t count;
  std::size_t element;
  bool exportable = false;
};

}  // namespace detail

// An array that a device's kernels can reach, released with its last copy. Copies and slices share the memory.
// Whatever allocates throws kOutOfMemory. Keep a buffer for as long as a graph uses it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  // Uninitialised.
  Buffer(const Device& device, std::size_t size) : Buffer(detail::Memory::allocate(device, size, sizeof(T))) {}
  Buffer(const Device& device, std::span<const T> values) : Buffer(device, values.size()) { upload(values); }
  // Allocated and freed in the order of the stream's work, so neither waits for the device. Before its last copy goes,
  // the stream must wait for any other that uses it. A borrowed stream must outlive it. Where the runtime cannot do
  // that, it is plain memory, and freeing it waits.
  Buffer(const Stream& stream, std::size_t size) : Buffer(detail::Memory::allocate(stream, size, sizeof(T))) {}

  // The application's own device memory. It is never freed from here.
  static Buffer borrow(const Device& device, T* data, std::size_t size) {
    return Buffer(detail::Memory::borrow(device, data, size, sizeof(T)));
  }
  // Registers host memory, which must outlive the buffer. Kernels reach it through data(), and queued copies to and
  // from `host` no longer make the caller wait. A range may be mapped again, whole or in part, but not so that it
  // reaches beyond one that is mapped.
  static Buffer map_host(const Device& device, std::span<T> host) {
    return Buffer(detail::Memory::map_host(device, host.data(), host.size(), sizeof(T)));
  }
  // Another process's buffer, which that process must keep for as long as this one lives.
  static Buffer open(const Device& device, const IpcHandle& handle) {
    return Buffer(detail::Memory::open(device, handle, sizeof(T)));
  }
  // Only for memory that was allocated with a Device.
  [[nodiscard]] IpcHandle ipc_handle() const { return memory_.ipc_handle(); }

  // A device pointer, which HIP's and CUDA's own functions take as well.
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(memory_.data); }
  [[nodiscard]] std::size_t size() const noexcept { return memory_.count; }
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t size) const { return Buffer(memory_.slice(first, size)); }

  // These start at the first element, and throw kInvalidArgument if the buffer is too short. With a stream they are
  // queued, and `values` must stay until they are done. Without one they run on the default stream, and wait.
  void upload(std::span<const T> values, std::optional<StreamRef> stream = {}) const {
    memory_.write(static_cast<const void*>(values.data()), values.size(), stream);
  }
  void download(std::span<T> values, std::optional<StreamRef> stream = {}) const {
    memory_.read(values.data(), values.size(), stream);
  }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    download(values);
    return values;
  }
  // `other` may be on another device of the same backend. Without a stream, the copy follows the work on the default
  // streams of both.
  void copy_from(const Buffer& other, std::optional<StreamRef> stream = {}) const {
    memory_.copy_from(other.memory_, stream);
  }
  void fill(const T& value, std::optional<StreamRef> stream = {}) const
    requires(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4)
  {
    memory_.fill(std::addressof(value), stream);
  }

 private:
  friend class Module;
  explicit Buffer(detail::Memory memory) : memory_(std::move(memory)) {}
  detail::Memory memory_;
};

}  // namespace hipjit
