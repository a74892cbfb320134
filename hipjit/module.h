#pragma once

#include <memory>
#include <string>
#include <utility>

#include "hipjit/binary.h"
#include "hipjit/kernel.h"

namespace hipjit {

namespace detail {
class LoadedModule;
}

// A binary loaded on a device. Its kernels share its __device__ and __constant__ variables.
// Cheap to copy and safe to share between threads.
class Module {
 public:
  // Takes a plain name, a name expression that the module was asked for, or an instance().
  // Throws kUnknownKernel or kSignatureMismatch.
  template <class Signature = void>
  [[nodiscard]] Kernel<Signature> kernel(const std::string& name) const {
    return Kernel<Signature>(function(name, detail::SignatureOf<Signature>::kInfo));
  }

  [[nodiscard]] const Binary& binary() const noexcept;
  // The hipModule_t or CUmodule.
  [[nodiscard]] void* native() const noexcept;

 private:
  friend struct detail::Access;
  explicit Module(std::shared_ptr<const detail::LoadedModule> state) : state_(std::move(state)) {}
  [[nodiscard]] std::shared_ptr<const detail::Function> function(const std::string& name,
                                                                 const detail::SignatureInfo* signature) const;
  std::shared_ptr<const detail::LoadedModule> state_;
};

}  // namespace hipjit
