#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hipjit/detail.h"
#include "hipjit/launch_config.h"
#include "hipjit/target.h"

namespace hipjit {

namespace detail {
struct BinaryState;
}

// Where a request was answered from. kLoaded is code that was given to Module::load().
enum class Origin { kCompiled, kMemory, kDisk, kPack, kRemote, kLoaded };

// kUnknown: the code object does not say, as on NVIDIA.
enum class ArgumentKind : std::uint8_t { kUnknown, kValue, kPointer };

struct ArgumentInfo {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  ArgumentKind kind = ArgumentKind::kUnknown;
  std::string type{};  // empty if it is not known, as for an extern "C" kernel in a pack of hipjit 1.0
};

// What a code object says of one kernel.
struct KernelInfo {
  std::string name{};    // the name expression that asked for it, else its name in the source
  std::string symbol{};  // its lowered name
  std::vector<ArgumentInfo> arguments{};
  std::uint32_t shared_bytes = 0;   // static shared memory
  std::uint32_t max_threads = 0;    // its launch bound; 0 if it has none
  std::uint32_t registers = 0;      // vector registers a thread
  std::uint32_t spills = 0;         // registers spilled; known on AMD only
  std::uint32_t scratch_bytes = 0;  // private memory a thread
};

// Compiled code. Immutable, cheap to copy and safe to share between threads.
class HIPJIT_API Binary {
 public:
  // A plain code object for the vendor's loader, or with -fgpu-rdc the input for its linker.
  [[nodiscard]] std::span<const std::byte> code() const noexcept;
  [[nodiscard]] const std::vector<KernelInfo>& kernels() const noexcept;
  // The kernel with this name, name expression or symbol. Throws kUnknownKernel, listing those there are.
  [[nodiscard]] const KernelInfo& kernel(std::string_view name) const;
  // The compiler's warnings: a local hit has them too. Empty from the remote tier, and from a pack without -Rpass.
  [[nodiscard]] const std::string& log() const noexcept;
  // 32 hexadecimal digits that name the cache entry.
  [[nodiscard]] std::string key() const;
  // What it was compiled for, which may spell out fewer features than the target that it served.
  [[nodiscard]] Target target() const;
  [[nodiscard]] Origin origin() const noexcept;
  // What its generator stated, or 0.
  [[nodiscard]] std::size_t dynamic_shared() const noexcept;

  // Throws what a launch of this kernel would throw on a device of this target. Needs no GPU.
  void validate(std::string_view name, const LaunchConfig& launch) const;

 private:
  friend struct detail::Access;
  explicit Binary(std::shared_ptr<const detail::BinaryState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::BinaryState> state_;
};

}  // namespace hipjit
