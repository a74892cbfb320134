#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "hipjit/config.h"
#include "hipjit/detail.h"
#include "hipjit/target.h"

namespace hipjit {

namespace driver {
class Device;
}

// The largest launch that a device takes.
struct Limits {
  std::uint64_t shared_bytes = 0;  // static plus dynamic, a block
  std::uint64_t threads = 0;       // a block
  std::array<std::uint64_t, 3> block{};
  std::array<std::uint64_t, 3> grid{};  // in blocks
  std::uint64_t grid_threads = 0;       // grid times block, in each dimension
  std::uint32_t warp_size = 0;
};

// A GPU, or the host standing in for one. Cheap to copy and safe to share between threads.
// No call through it changes which device is current.
class Device {
 public:
  // What config.device names; else the thread's current AMD GPU; else its NVIDIA GPU. Never the host unasked.
  // Throws kNoDevice, saying what was tried.
  static Device open(const Config& config = Config::from_environment());
  // "hip" or "cuda" (the thread's current GPU), "hip:1", "cuda:0" or "host".
  static Device open(std::string_view id, const Config& config = Config::from_environment());

  // The form that open() takes, such as "hip:1".
  [[nodiscard]] const std::string& id() const noexcept;
  // The vendor's name for it.
  [[nodiscard]] const std::string& name() const noexcept;
  [[nodiscard]] const Target& target() const noexcept;
  [[nodiscard]] const Limits& limits() const noexcept;

  // Waits for all its work.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  explicit Device(driver::Device* state) : state_(state) {}
  driver::Device* state_;  // lives as long as the process
};

}  // namespace hipjit
