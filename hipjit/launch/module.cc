#include "hipjit/launch/module.h"

#include <array>
#include <vector>

#include "hipjit/base/access.h"
#include "hipjit/binary/entry.h"
#include "hipjit/error.h"

namespace hipjit {
namespace detail {
namespace {

const std::string& loadable_code(const Entry& entry) {
  if (!entry.relocatable) return entry.code;
  throw Error(ErrorCode::kUnsupported,
              entry.source_name +
                  " was compiled with -fgpu-rdc, so it is bitcode that must be linked before it can be "
                  "launched; give Binary::code() to the linker, or leave the option out");
}

}  // namespace

LoadedModule::LoadedModule(driver::Device& on, Binary from)
    : device(on), binary(std::move(from)), native(device.load_module(loadable_code(entry_of(binary)))) {}

// A GPU runtime does not work in a forked child.
LoadedModule::~LoadedModule() {
  if (generation_ == fork_generation()) device.unload_module(native);
}

Function::Function(std::shared_ptr<const LoadedModule> owner, const std::string& name, const SignatureInfo* signature)
    : module(std::move(owner)),
      info(module->binary.kernel(name)),
      signature_check(info),
      launch_check(info, module->binary.dynamic_shared(), module->device.properties().limits,
                   module->device.properties().id) {
  launch_check.check({});
  if (signature != nullptr) {
    signature_check.check_count(signature->arguments.size());
    for (std::size_t i = 0; i < signature->arguments.size(); ++i) {
      signature_check.check_argument(i, *signature->arguments[i]);
    }
  }
  native = module->device.function(module->native, info);
}

const KernelInfo& KernelBase::info() const noexcept { return function_->info; }
void* KernelBase::native() const noexcept { return function_->native; }

void KernelBase::launch_values(const LaunchConfig& config, const void* const* values) const {
  const Function& function = *function_;
  function.module->device.launch(function.native, config, function.launch_check.check(config), values);
}

void KernelBase::launch_list(const LaunchConfig& config, std::span<const Argument> arguments) const {
  function_->signature_check.check_count(arguments.size());
  std::array<const void*, 64> few{};
  std::vector<const void*> many(arguments.size() > few.size() ? arguments.size() : 0);
  const void** values = many.empty() ? few.data() : many.data();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    function_->signature_check.check_argument(i, Access::type(arguments[i]));
    values[i] = Access::value(arguments[i]);
  }
  launch_values(config, values);
}

}  // namespace detail

std::shared_ptr<const detail::Function> Module::function(const std::string& name,
                                                         const detail::SignatureInfo* signature) const {
  return std::make_shared<const detail::Function>(state_, name, signature);
}

const Binary& Module::binary() const noexcept { return state_->binary; }
void* Module::native() const noexcept { return state_->native; }

}  // namespace hipjit
