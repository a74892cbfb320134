// The half of Program that needs a device: it remembers the modules and kernels that it gave out.
#include "hipjit/front/program.h"

#include <array>
#include <map>

#include "hipjit/base/lru.h"
#include "hipjit/binary/entry.h"
#include "hipjit/launch/kernel_table.h"

namespace hipjit {
namespace {

using detail::Access;
using detail::FunctionPtr;
using detail::KernelTable;
using ModulePtr = std::shared_ptr<const detail::LoadedModule>;

constexpr std::size_t kMostModules = 64;  // besides those that a kernel or a handle keeps

class Loaded {
 public:
  static Loaded& of(const detail::ProgramState& program) {
    auto& slot = program.launcher.get();
    if (slot.ready.load(std::memory_order_acquire) == nullptr) {
      std::call_once(slot.made, [&] { slot.ready = (slot.state = std::make_shared<Loaded>()).get(); });
    }
    return *static_cast<Loaded*>(slot.ready.load(std::memory_order_relaxed));
  }

  ModulePtr module(detail::DeviceState& device, const Binary& binary) {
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

  // The calling thread's, which it alone touches. Null where the thread has no number.
  std::unique_ptr<KernelTable>* own_table() {
    const std::size_t number = detail::thread_number();
    return number < tables_.size() ? &tables_[number] : nullptr;
  }

  FunctionPtr find(const std::string& key) {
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
  Lru<std::string, FunctionPtr> kernels_{KernelTable::kMostKernels};
  std::array<std::unique_ptr<KernelTable>, detail::kMostThreads> tables_;
};

__attribute__((noinline)) FunctionPtr first_ask(const Program& program, const Device& device,
                                                const detail::KernelQuery& query) {
  Loaded& loaded = Loaded::of(*Access::state(program));
  const std::string key = query.bytes();
  FunctionPtr function = loaded.find(key);
  if (!function) {
    const std::string spelled = detail::spell(query.name);
    function = std::make_shared<const detail::Function>(Access::state(program.module(device, {spelled})), spelled,
                                                        query.signature);
    loaded.remember(key, function);
  }
  std::unique_ptr<KernelTable>* table = loaded.own_table();
  if (table == nullptr) return function;
  if (!*table) *table = std::make_unique<KernelTable>();
  return (*table)->add(query, function);
}

}  // namespace

Module Program::module(const Device& device, const Strings& names) const {
  return Access::make<Module>(Loaded::of(*state_).module(*Access::state(device), compile(device.target(), names)));
}

FunctionPtr Program::function(const Device& device, std::span<const detail::NamePart> name,
                              const detail::SignatureInfo* signature) const {
  const detail::KernelQuery query{Access::state(device), signature, name};
  if (const std::unique_ptr<KernelTable>* table = Loaded::of(*state_).own_table(); table != nullptr && *table) {
    if (const FunctionPtr* known = (*table)->find(query)) return *known;
  }
  return first_ask(*this, device, query);
}

}  // namespace hipjit
