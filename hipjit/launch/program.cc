// The half of Program that needs a device: it remembers the modules and kernels that it gave out.
#include "hipjit/front/program.h"

#include <array>
#include <map>

#include "hipjit/base/access.h"
#include "hipjit/base/lru.h"
#include "hipjit/binary/entry.h"
#include "hipjit/launch/module.h"

namespace hipjit {
namespace {

using detail::Access;
using ModulePtr = std::shared_ptr<const detail::LoadedModule>;
using FunctionPtr = std::shared_ptr<const detail::Function>;

constexpr std::size_t kMostKernels = 1024;
constexpr std::size_t kMostModules = 64;  // besides those that a kernel or a handle keeps

// The bytes that identify a request for a kernel. A long name reuses the thread's buffer, so no warm request allocates.
class KernelKey {
 public:
  KernelKey(const driver::Device* device, const detail::SignatureInfo* signature,
            std::span<const detail::NamePart> name) {
    std::size_t size = 2 * sizeof(void*);
    for (const detail::NamePart& part : name) size += 2 * sizeof(std::uint64_t) + part.text.size();
    if (size > short_.size()) {
      thread_local std::string long_key;
      if (long_key.size() < size) long_key.resize(size);
      begin_ = end_ = long_key.data();
    }
    add(bytes_of(static_cast<const void*>(device)));
    add(bytes_of(static_cast<const void*>(signature)));
    for (const detail::NamePart& part : name) {
      add(bytes_of(part.text.size() << 8U | static_cast<std::size_t>(part.kind)));
      add(bytes_of(part.value));
      add(part.text);
    }
  }
  KernelKey(const KernelKey&) = delete;
  KernelKey& operator=(const KernelKey&) = delete;

  [[nodiscard]] std::string_view bytes() const { return {begin_, end_}; }

 private:
  void add(std::string_view bytes) { end_ = std::copy(bytes.begin(), bytes.end(), end_); }

  std::array<char, 256> short_;
  char* begin_ = short_.data();
  char* end_ = short_.data();
};

struct BytesHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view bytes) const { return checksum_of(bytes); }
};

class Loaded {
 public:
  static Loaded& of(const detail::ProgramState& program) {
    auto& slot = program.launcher.get();
    std::call_once(slot.made, [&] { slot.state = std::make_shared<Loaded>(); });
    return *static_cast<Loaded*>(slot.state.get());
  }

  ModulePtr module(driver::Device& device, const Binary& binary) {
    const Entry& entry = entry_of(binary);
    const Digest key = Hasher().add(entry.key).add(bytes_of(&device)).finish();
    const std::lock_guard lock(modules_mutex_);
    if (entry.has_variables) {
      ModulePtr& module = with_variables_[key];
      if (!module) module = std::make_shared<const detail::LoadedModule>(device, binary);
      return module;
    }
    if (const ModulePtr* known = modules_.find(key)) return *known;
    auto module = std::make_shared<const detail::LoadedModule>(device, binary);
    modules_.put(key, module);
    return module;
  }

  FunctionPtr find(std::string_view key) {
    const std::lock_guard lock(kernels_mutex_);
    const FunctionPtr* known = kernels_.find(key);
    return known != nullptr ? *known : nullptr;
  }

  void remember(const std::string& key, const FunctionPtr& function) {
    const std::lock_guard lock(kernels_mutex_);
    kernels_.put(key, function);
  }

 private:
  std::mutex modules_mutex_;
  std::map<Digest, ModulePtr> with_variables_;
  Lru<Digest, ModulePtr, DigestHash> modules_{kMostModules};
  std::mutex kernels_mutex_;
  Lru<std::string, FunctionPtr, BytesHash> kernels_{kMostKernels};
};

}  // namespace

Module Program::module(const Device& device, const Strings& names) const {
  return Access::make<Module>(Loaded::of(*state_).module(*Access::state(device), compile(device.target(), names)));
}

FunctionPtr Program::function(const Device& device, std::span<const detail::NamePart> name,
                              const detail::SignatureInfo* signature) const {
  Loaded& loaded = Loaded::of(*state_);
  const KernelKey key(Access::state(device), signature, name);
  if (FunctionPtr known = loaded.find(key.bytes())) return known;
  const std::string kept_key(key.bytes());
  const std::string spelled = detail::spell(name);
  auto function =
      std::make_shared<const detail::Function>(Access::state(module(device, {spelled})), spelled, signature);
  loaded.remember(kept_key, function);
  return function;
}

}  // namespace hipjit
