#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hipjit/binary.h"
#include "hipjit/device.h"
#include "hipjit/instance.h"
#include "hipjit/module.h"
#include "hipjit/target.h"
#include "hipjit/tune.h"

namespace hipjit {

namespace detail {
struct ProgramState;
}

// Whether a request would hit, and if not, why.
struct Explanation {
  bool hit = false;
  std::string key{};                   // of the entry that hits, else of the nearest one; empty if none is near
  std::vector<std::string> reasons{};  // such as "header tile.h changed"; empty on a hit
};

// Source and options. It keeps its Jit alive, is cheap to copy and is safe to share between threads.
//
// `names` are kernels: plain names, or name expressions such as "scale<float, 256>". Kernels that are not templates
// are compiled whether they are named or not. Several name expressions are compiled together, which can change each
// one's code, so the result serves only a request for the same set.
class HIPJIT_API Program {
 public:
  // From a cache, or compiled. Throws CompileError, kUnknownTarget, kUnknownKernel, kNoCompiler, kNotCached, or
  // LimitError if a kernel needs more shared memory than the target has.
  Binary compile(const Target& target, const std::vector<std::string>& names = {}) const;
  // The future of a hit on this machine is ready at once; all else happens in the background, where equal requests
  // share one compile and hold up no other. Dropping the future does not wait. If code is cached under a generator's
  // id, the generator runs in this call, to check it.
  [[nodiscard]] std::future<Binary> compile_async(const Target& target,
                                                  const std::vector<std::string>& names = {}) const;
  // Never compiles.
  [[nodiscard]] std::optional<Binary> lookup(const Target& target, const std::vector<std::string>& names = {}) const;
  // Never compiles, and counts as neither a hit nor a miss.
  [[nodiscard]] Explanation why(const Target& target, const std::vector<std::string>& names = {}) const;

  // Compiles and loads. The Programs of one Jit share the modules that were used last. But a module with device
  // variables stays loaded while this Program lives, and no other Program shares it: the same name expressions give it
  // again, even after a header is edited.
  [[nodiscard]] Module module(const Device& device, const std::vector<std::string>& names = {}) const;

  // The shortcut for one kernel. Each template instance is a module, with variables of its own: to share them, name
  // the kernels together in module(). Asking again touches no file, so it does not see an edited header; a new Program
  // does. For up to 256 threads it takes no lock and allocates nothing. Also throws kSignatureMismatch.
  template <class Signature = void>
  [[nodiscard]] Kernel<Signature> kernel(const Device& device, std::string_view name) const {
    return kernel<Signature>(device, instance(name));
  }
  template <class Signature = void, std::size_t N>
  [[nodiscard]] Kernel<Signature> kernel(const Device& device, const Instance<N>& name) const {
    return Kernel<Signature>(function(device, name.elements_, detail::SignatureOf<Signature>::kInfo));
  }

  // As kernel(), if that needs no compile. Otherwise it starts a compile in the background and returns nothing.
  // Calling again is as cheap as asking again, and starts no second compile. If the compile fails, later calls throw
  // its error, until a file that it read changes.
  template <class Signature = void>
  [[nodiscard]] std::optional<Kernel<Signature>> try_kernel(const Device& device, std::string_view name) const {
    return try_kernel<Signature>(device, instance(name));
  }
  template <class Signature = void, std::size_t N>
  [[nodiscard]] std::optional<Kernel<Signature>> try_kernel(const Device& device, const Instance<N>& name) const {
    auto found = try_function(device, name.elements_, detail::SignatureOf<Signature>::kInfo);
    return found ? std::optional<Kernel<Signature>>(std::in_place, std::move(found)) : std::nullopt;
  }

  // A Program of this one and the others, each with its own options. A request compiles each part as relocatable code,
  // unless it is cached, and links them. A template kernel is instantiated in the first part in which the compiler
  // finds it; those whose own text declares it come first. A symbol that is undefined or defined twice is a
  // CompileError of that request.
  [[nodiscard]] Program link(const std::vector<Program>& others) const;

  // The fastest candidate: the choice that is stored for this program, id, space and model of device, or a new one.
  // `id` stands for all else that bears on it, such as the problem's size. `prepare` runs on several threads at once,
  // and not at all for a stored choice. An empty Trial rules a candidate out, as does a CompileError, a LimitError or a
  // launch that the device refuses, or wrong outputs. What the trials write is restored. Throws kInvalidArgument if all
  // are ruled out, if it cannot be told which are right, or before a trial writes memory that could not be restored;
  // or kNotCached under HIPJIT_TUNE=off.
  Choice tune(const Device& device, std::string_view id, const std::vector<TuneAxis>& space,
              const std::function<Trial(const Choice&)>& prepare, const TuneOptions& options = {}) const;

 private:
  friend struct detail::Access;
  explicit Program(std::shared_ptr<const detail::ProgramState> state) : state_(std::move(state)) {}
  [[nodiscard]] std::shared_ptr<const detail::Function> function(const Device& device,
                                                                 std::span<const detail::NameElement> name,
                                                                 const detail::SignatureInfo* signature) const;
  [[nodiscard]] std::shared_ptr<const detail::Function> try_function(const Device& device,
                                                                     std::span<const detail::NameElement> name,
                                                                     const detail::SignatureInfo* signature) const;
  std::shared_ptr<const detail::ProgramState> state_;
};

}  // namespace hipjit
