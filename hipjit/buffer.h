#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "hipjit/device.h"

namespace hipjit {

namespace detail {

// What Buffer<T> does, for any T.
class Allocation {
 public:
  Allocation(const Device& device, std::size_t count, std::size_t element_size);
  void upload(const void* from, std::size_t count) const;
  void download(void* to, std::size_t count) const;
  [[nodiscard]] void* data() const noexcept { return memory_.get(); }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

 private:
  Device device_;
  std::size_t count_;
  std::size_t element_size_;
  std::shared_ptr<void> memory_;
};

}  // namespace detail

// An array in device memory, freed with its last copy. Copies share the memory.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  // Uninitialised. Throws kOutOfMemory.
  Buffer(const Device& device, std::size_t size) : allocation_(device, size, sizeof(T)) {}
  Buffer(const Device& device, std::span<const T> values) : Buffer(device, values.size()) { upload(values); }

  // A device pointer, which HIP's and CUDA's own functions take as well.
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return allocation_.count(); }

  // These copy to and from the start of the buffer, on the default stream, and wait.
  void upload(std::span<const T> values) const { allocation_.upload(values.data(), values.size()); }
  void download(std::span<T> values) const { allocation_.download(values.data(), values.size()); }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    download(values);
    return values;
  }

 private:
  detail::Allocation allocation_;
};

}  // namespace hipjit
