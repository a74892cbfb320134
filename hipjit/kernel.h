#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "hipjit/binary.h"
#include "hipjit/detail.h"
#include "hipjit/launch_config.h"

namespace hipjit {

// One value in a run-time list of arguments. Like a string_view, it refers to the value that it was given.
class Argument {
 public:
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_array_v<T>)
  Argument(const T& value)
      : value_(static_cast<const void*>(std::addressof(value))), type_(&detail::kArgumentType<T>) {}

 private:
  friend struct detail::Access;
  const void* value_;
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
