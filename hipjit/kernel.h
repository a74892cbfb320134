#pragma once

#include <array>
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
class KernelBase {
 public:
  explicit KernelBase(std::shared_ptr<const Function> function) : function_(std::move(function)) {}

  [[nodiscard]] const KernelInfo& info() const noexcept;
  // The hipFunction_t or CUfunction.
  [[nodiscard]] void* native() const noexcept;

 protected:
  void launch_values(const LaunchConfig& config, const void* const* values) const;
  void launch_list(const LaunchConfig& config, std::span<const Argument> arguments) const;

 private:
  std::shared_ptr<const Function> function_;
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
