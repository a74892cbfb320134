#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace hipjit {

// A number, or {x, y, z}. Wide and signed, so that a size that overflowed is refused instead of wrapping.
struct Dim3 {
  constexpr Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X nx, Y ny = 1, Z nz = 1)
      : x(static_cast<std::int64_t>(nx)), y(static_cast<std::int64_t>(ny)), z(static_cast<std::int64_t>(nz)) {}

  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

// Names a stream without owning it. A Stream, a hipStream_t or a CUstream converts to it.
class StreamRef {
 public:
  constexpr StreamRef() = default;  // the device's default stream
  constexpr StreamRef(void* native) : native_(native) {}
  [[nodiscard]] constexpr void* native() const noexcept { return native_; }

 private:
  void* native_ = nullptr;
};

// New fields are only added at the end.
struct LaunchConfig {
  Dim3 grid{};                   // in blocks
  Dim3 block{};                  // in threads
  std::size_t shared_bytes = 0;  // dynamic shared memory
  StreamRef stream{};
};

}  // namespace hipjit
