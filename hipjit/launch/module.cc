#include "hipjit/launch/module.h"

#include "hipjit/artifact/entry.h"
#include "hipjit/artifact/foreign.h"
#include "hipjit/base/elf.h"
#include "hipjit/base/text.h"
#include "hipjit/code/names.h"
#include "hipjit/code/targets.h"
#include "hipjit/error.h"
#include "hipjit/launch/function.h"
#include "hipjit/launch/known_memory.h"

namespace hipjit {

using driver::Api;

std::shared_ptr<const detail::LoadedModule> detail::LoadedModule::load(DeviceState& device, const Binary& binary) {
  if (const Entry& entry = entry_of(binary); entry.relocatable) {
    throw Error(ErrorCode::kUnsupported, entry.source_name +
                                             " was compiled with -fgpu-rdc, so it must be linked before it can be "
                                             "launched; use Program::link(), or leave the option out");
  }
  device.make_room();
  auto module = std::make_shared<const LoadedModule>(device, binary);
  static_cast<void>(module->native());
  return module;
}

// In a forked child the device's lock may be held for good.
detail::LoadedModule::~LoadedModule() {
  if (loaded_ && generation_ == fork_generation()) device.retire(std::move(loaded_));
}

std::shared_ptr<const detail::Resource> detail::LoadedModule::load_code() const {
  constexpr std::string_view kAction = "load a module";
  driver::Device& on = device.driver;
  const driver::Device::Scope scope(on);
  void* handle = nullptr;
  const int status = on.attempt(kAction, &Api::load_module, &handle, entry_of(binary).code.data());
  if (on.failed_with(driver::kNoBinaryForGpu, status, kAction)) {
    throw_invalid(
        cat(on.properties().id, " cannot load the code; was it built for ", on.properties().target.name(), "?"));
  }
  // HIP reads the code for as long as the module is loaded.
  const auto unload = [&on, code = binary](void* module) { return on.api.unload_module(module); };
  return std::make_shared<const Resource>(device, handle, unload, Resource::Kind::kModule);
}

void* detail::LoadedModule::native() const {
  const LoadedModule& owner = loader_ ? *loader_ : *this;
  const driver::Device::Scope scope(device.driver);
  const Lock lock(owner.mutex_);
  // The old copy goes first: unloading it may free addresses that the reset has already given back.
  if (owner.loaded_ && owner.loaded_->predates_reset()) owner.loaded_.reset();
  if (!owner.loaded_) owner.loaded_ = owner.load_code();
  return owner.loaded_->get();
}

std::vector<detail::ModuleVariable> detail::LoadedModule::variables() const {
  std::vector<ModuleVariable> variables;
  if (!has_variables(entry_of(binary))) return variables;
  driver::Device& on = device.driver;
  const driver::Device::Scope scope(on);
  const Elf elf(entry_of(binary).code);
  for (const ElfSymbol& symbol : elf.symbols()) {
    const ElfSection& home = elf.section(symbol.raw.st_shndx);
    if ((home.header.sh_flags & (SHF_TLS | SHF_EXECINSTR)) != 0 || symbol.raw.st_size == 0 ||
        symbol.name.ends_with(".kd") || home.name.starts_with(".data.rel.ro")) {
      continue;
    }
    void* data = nullptr;
    std::size_t bytes = 0;
    if (const int status = on.api.get_variable(&data, &bytes, native(), std::string(symbol.name).c_str())) {
      on.forget_error(status);
      continue;
    }
    variables.push_back({.name = demangle(std::string(symbol.name)).name,
                         .range = {data, bytes, ElementType::kOther},
                         .is_writable = (home.header.sh_flags & SHF_WRITE) != 0,
                         .is_relocated = contains(symbol.name, "__hip") || elf.is_relocated(symbol)});
  }
  return variables;
}

Module Module::load(const Device& device, std::span<const std::byte> code) {
  const std::string_view bytes(reinterpret_cast<const char*>(code.data()), code.size());
  return load(device, foreign_binary(bytes, device.target()));
}

Module Module::load(const Device& device, const Binary& binary) {
  const std::string& built = entry_of(binary).target;
  // NVIDIA's driver knows best which of its targets serve which, as sm_90a does an sm_90.
  const bool is_for_driver =
      vendor_of(built) == Vendor::kNvidia && vendor_of(device.target().name()) == Vendor::kNvidia;
  if (!is_for_driver && !may_run_on(built, device.target().name())) {
    throw_invalid(cat("the code is for ", built, ", but ", device.id(), " is ", device.target().name()));
  }
  return Module(detail::LoadedModule::load(detail::DeviceState::of(device), binary));
}

std::shared_ptr<const detail::Function> Module::function(const std::string& name,
                                                         const detail::SignatureInfo* signature) const {
  return std::make_shared<const detail::Function>(state_, state_->binary.kernel(name), signature);
}

detail::Memory Module::variable_memory(const std::string& name, std::size_t element) const {
  constexpr std::string_view kAction = "find a variable in its module";
  driver::Device& on = state_->device.driver;
  const driver::Device::Scope scope(on);
  const std::string symbol = variable_symbol(entry_of(binary()).code, name);
  void* data = nullptr;
  std::size_t bytes = 0;
  if (symbol.empty() ||
      on.failed_with(driver::kNotFound,
                     on.attempt(kAction, &Api::get_variable, &data, &bytes, native(), symbol.c_str()), kAction)) {
    throw_invalid(cat("no variable ", quote(name), " in ", entry_of(binary()).source_name,
                      "; one that is static, const or unused may have been left out"));
  }
  if (bytes % element != 0) {
    throw_invalid(cat("variable ", name, " has ", bytes, " bytes, which are no array of ", element, "-byte elements"));
  }
  const auto keep_module = [module = state_](void*) { return 0; };
  return list_buffer({.owner = std::make_shared<const detail::Resource>(state_->device, data, keep_module),
                      .data = data,
                      .count = bytes / element,
                      .element = element},
                     BufferOwner::kApplication);
}

const Binary& Module::binary() const noexcept { return state_->binary; }
void* Module::native() const { return state_->native(); }

}  // namespace hipjit
