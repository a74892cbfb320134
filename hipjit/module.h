#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "hipjit/binary.h"
#include "hipjit/buffer.h"
#include "hipjit/device.h"
#include "hipjit/kernel.h"

namespace hipjit {

namespace detail {
class LoadedModule;
}

// A binary loaded on a device. Its kernels share its __device__ and __constant__ variables.
// Cheap to copy and safe to share between threads.
class HIPJIT_API Module {
 public:
  // Loads a copy of code that was built elsewhere: an AMD code object, an uncompressed bundle of them as from
  // `hipcc --genco`, or a cubin. Its launches are checked like any other. Throws kInvalidArgument if it
  // is malformed or for another device, and kUnsupported for PTX, a fatbin or a compressed bundle.
  static Module load(const Device& device, std::span<const std::byte> code);

  // Loads what was compiled earlier or taken from a Catalog, with variables of its own. Throws kInvalidArgument if its
  // target does not serve the device.
  static Module load(const Device& device, const Binary& binary);

  // Takes a plain name, a name expression that the module was asked for, or an instance().
  // Throws kUnknownKernel or kSignatureMismatch.
  template <class Signature = void>
  [[nodiscard]] Kernel<Signature> kernel(const std::string& name) const {
    return Kernel<Signature>(function(name, detail::SignatureOf<Signature>::kInfo));
  }
  // A __device__ or __constant__ variable that is not static, such as "table" or "tuning::steps", as an array of T
  // that keeps the module alive. Throws kInvalidArgument if there is none, or if T does not divide its size.
  template <class T>
  [[nodiscard]] Buffer<T> variable(const std::string& name) const {
    return Buffer<T>(variable_memory(name, sizeof(T)));
  }

  [[nodiscard]] const Binary& binary() const noexcept;
  // The hipModule_t or CUmodule.
  [[nodiscard]] void* native() const;

 private:
  friend struct detail::Access;
  explicit Module(std::shared_ptr<const detail::LoadedModule> state) : state_(std::move(state)) {}
  [[nodiscard]] std::shared_ptr<const detail::Function> function(const std::string& name,
                                                                 const detail::SignatureInfo* signature) const;
  [[nodiscard]] detail::Memory variable_memory(const std::string& name, std::size_t element) const;
  std::shared_ptr<const detail::LoadedModule> state_;
};

}  // namespace hipjit
