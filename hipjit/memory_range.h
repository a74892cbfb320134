#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hipjit/buffer.h"
#include "hipjit/scalar.h"

namespace hipjit {

// It decides how closely two results must agree. Integers, and all other types, must be equal. New values are only
// added at the end.
enum class ElementType : std::uint8_t {
  kOther,
  kInteger,
  kHalf,
  kBFloat16,
  kFloat,
  kDouble,
  kFloat8E4M3,
  kFloat8E5M2,
};

// Memory that a device can reach. It is not owned.
struct MemoryRange {
  MemoryRange(void* start, std::size_t size_in_bytes, ElementType element)
      : data(start), bytes(size_in_bytes), type(element) {}
  template <class T>
  MemoryRange(T* start, std::size_t count) : MemoryRange(start, count * sizeof(T), type_of<T>()) {}
  template <class T>
  MemoryRange(const Buffer<T>& buffer) : MemoryRange(buffer.data(), buffer.size()) {}

  void* data;
  std::size_t bytes;
  ElementType type;

 private:
  template <class T>
  static constexpr ElementType type_of() {
    if (std::is_same_v<T, Half>) return ElementType::kHalf;
    if (std::is_same_v<T, BFloat16>) return ElementType::kBFloat16;
    if (std::is_same_v<T, float>) return ElementType::kFloat;
    if (std::is_same_v<T, double>) return ElementType::kDouble;
    return std::is_integral_v<T> ? ElementType::kInteger : ElementType::kOther;
  }
};

}  // namespace hipjit
