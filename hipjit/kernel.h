#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "hipjit/binary.h"
#include "hipjit/detail.h"
#include "hipjit/launch_config.h"

namespace hipjit {

// A copy of one value, for a run-time list of arguments. Only one of over 64 bytes, or aligned to over 16, allocates.
class Argument {
 public:
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_array_v<T>)
  Argument(const T& value) : type_(&detail::kArgumentType<T>) {
    if constexpr (sizeof(T) <= kSmallSize && alignof(T) <= kSmallAlignment) {
      std::memcpy(small_.data(), static_cast<const void*>(std::addressof(value)), sizeof(T));
    } else {
      large_ = std::make_shared<const T>(value);
    }
  }

 private:
  friend struct detail::Access;
  static constexpr std::size_t kSmallSize = 64;
  static constexpr std::size_t kSmallAlignment = 16;
  alignas(kSmallAlignment) std::array<std::byte, kSmallSize> small_{};
  std::shared_ptr<const void> large_;
  const detail::ArgumentType* type_;
};

namespace detail {

class Function;

struct SignatureInfo {
  std::span<const ArgumentType* const> arguments;
};

// kInfo is null where the arguments come at run time. Its address identifies the signature.
template <class Signature>
struct SignatureOf {
  static_assert(std::is_void_v<Signature>, "a kernel's signature has the form void(Arguments...)");
  static constexpr const SignatureInfo* kInfo = nullptr;
};

template <class... Arguments>
struct SignatureOf<void(Arguments...)> {
  static_assert((std::is_trivially_copyable_v<Arguments> && ...), "kernel arguments are copied as bytes");
  static constexpr std::array<const ArgumentType*, sizeof...(Arguments)> kTypes{&kArgumentType<Arguments>...};
  static constexpr SignatureInfo kValue{kTypes};
  static constexpr const SignatureInfo* kInfo = &kValue;
};

// What kernels of every signature have in common.
class HIPJIT_API KernelBase {
 public:
  explicit KernelBase(std::shared_ptr<const Function> function) : state_(std::move(function)) {}

  // Launches with all arguments in one buffer, at the offsets that info() gives: as in a struct of them.
  // Only its size can be checked.
  void launch_packed(const LaunchConfig& config, std::span<const std::byte> arguments) const;

  // How many such blocks one of the device's multiprocessors runs at once.
  [[nodiscard]] int occupancy(Dim3 block, std::size_t shared_bytes = 0) const;
  // The threads a block that keep the most threads resident.
  [[nodiscard]] int suggested_block(std::size_t shared_bytes = 0) const;

  [[nodiscard]] const KernelInfo& info() const noexcept;
  // The hipFunction_t or CUfunction.
  [[nodiscard]] void* native() const;

 protected:
  void launch_values(const LaunchConfig& config, const void* const* values) const;
  void launch_list(const LaunchConfig& config, std::span<const Argument> arguments) const;

 private:
  friend struct Access;
  std::shared_ptr<const Function> state_;
};

}  // namespace detail

// A kernel loaded on a device. It keeps its module alive, is cheap to copy and is safe to share between threads.
// launch() queues it. It throws LimitError for a launch that cannot run, and kDriver if the driver refuses.
//
// Kernel<> takes a run-time list of arguments, which each launch checks.
template <class Signature = void>
class Kernel : public detail::KernelBase {
 public:
  using KernelBase::KernelBase;

  void launch(const LaunchConfig& config, std::span<const Argument> arguments) const { launch_list(config, arguments); }
  void launch(const LaunchConfig& config, std::initializer_list<Argument> arguments = {}) const {
    launch_list(config, {arguments.begin(), arguments.size()});
  }
};

// The signature was checked against the code object when the kernel was asked for. A launch allocates nothing.
// Arguments convert as in a call of a function with that signature.
template <class... Arguments>
class Kernel<void(Arguments...)> : public detail::KernelBase {
 public:
  using KernelBase::KernelBase;

  void launch(const LaunchConfig& config, const Arguments&... arguments) const {
    const std::array<const void*, sizeof...(Arguments) + 1> values{
        static_cast<const void*>(std::addressof(arguments))..., nullptr};
    launch_values(config, values.data());
  }
};

}  // namespace hipjit
