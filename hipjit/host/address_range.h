#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hipjit::driver {

struct AddressRange {
  static AddressRange of(const void* data, std::size_t bytes) {
    return {reinterpret_cast<std::uintptr_t>(data), bytes};
  }
  static AddressRange of(std::span<const std::byte> bytes) { return of(bytes.data(), bytes.size()); }

  [[nodiscard]] std::uintptr_t end() const { return begin + size; }
  [[nodiscard]] bool has(std::uintptr_t address) const { return address - begin < size; }
  [[nodiscard]] bool has(std::uintptr_t address, std::size_t bytes) const {
    return has(address) && bytes <= end() - address;
  }
  // How far the address is from the nearest byte, or from the end.
  [[nodiscard]] std::size_t distance_to(std::uintptr_t address) const {
    return address < begin ? begin - address : has(address) ? 0 : address - end();
  }

  bool operator==(const AddressRange&) const = default;

  std::uintptr_t begin = 0;
  std::size_t size = 0;
};

template <class T = std::byte>
T* pointer_at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace hipjit::driver
