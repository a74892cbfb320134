#include "hipjit/loaded/loaded_program.h"

#include "hipjit/artifact/provenance.h"
#include "hipjit/cache/pack/packing.h"

namespace hipjit::detail {
namespace {

std::uint64_t cost_of(const Entry& entry) {
  return std::max<std::uint64_t>(KernelCache::kLeastCost, entry.code.size());
}

Target target_of(const ProgramDefinition& program, const DeviceState& device) {
  return target_for_device(program, device.driver.properties().target);
}

}  // namespace

LoadedProgram::LoadedProgram(Engine* engine, SharedCode* shared, const ProgramDefinition* program)
    : engine_(*engine),
      shared_(*shared),
      program_(*program),
      identity_(program_.identity(engine_.log)),
      shared_kernels_(shared_.kernels.kernels_of(identity_)) {}

ModulePtr LoadedProgram::module(DeviceState& device, const Strings& names) {
  return module_for(device, compile(device, names));
}

FunctionPtr LoadedProgram::kernel(const KernelQuery& query) {
  if (FunctionPtr known = find(query)) return known;
  const std::string name = spell(query.name);
  return add(query, compile(*query.device, {name}), name);
}

FunctionPtr LoadedProgram::try_kernel(const KernelQuery& query, const ProgramPtr& self,
                                      const std::shared_ptr<void>& engine_owner) {
  if (is_awaited(query)) return nullptr;
  if (FunctionPtr known = find(query)) return known;
  const std::uint64_t ended = engine_.polled_compiles.ended();  // before the poll, so that no end is missed
  const std::string name = spell(query.name);
  if (const auto binary = engine_.polled_compiles.poll(self, target_of(program_, *query.device), name, engine_owner)) {
    return add(query, *binary, name);
  }
  kernels_.load()->note_awaited(query, ended);
  return nullptr;
}

Binary LoadedProgram::compile(const DeviceState& device, Strings names) {
  return *engine_
              .get(make_request(program_, target_of(program_, device), std::move(names), engine_.config),
                   Mode::kCompile)
              .binary;
}

ModulePtr LoadedProgram::module_for(DeviceState& device, const Binary& binary) {
  const Entry& entry = entry_of(binary);
  const auto load = [&] {
    const auto start = Clock::now();
    ModulePtr module = LoadedModule::load(device, binary);
    engine_.log.trace({.category = "load", .name = entry.source_name, .start = start});
    return module;
  };
  Hasher key;
  key.add(bytes_of(&device));
  if (has_variables(entry)) {
    // Not by the entry's key, or an edited header would split the kernels between two sets of variables.
    for (const LoweredName& name : entry.names) key.add(name.expression);
    return modules_with_variables_.get(key.finish(), 1, load);
  }
  return recent_modules_.get(key.add(entry.key).finish(), 1, [&] {
    // With the code, since a link or a pack may give other code under the same key.
    const ModulePtr loader = shared_.modules.get(key.add(checksum_of(entry.code)).finish(), cost_of(entry), load);
    return std::make_shared<const LoadedModule>(loader, binary);
  });
}

// Null unless this Program or an equal one has had the kernel before.
[[gnu::flatten]] FunctionPtr LoadedProgram::find(const KernelQuery& query) {
  KernelSet* kernels = kernels_;
  FunctionPtr function = kernels->find(query);
  if (!function && kernels != shared_kernels_.get()) {
    function = shared_kernels_->find(query);
    if (function) function = kernels->add(query, function);
  }
  if (function && !has_had_a_kernel_.exchange(true)) {
    // A Program's first reused kernel counts as a hit. It gets the others on a path that notes nothing, so all their
    // entries are marked as used here.
    engine_.counters.count_hit(Origin::kMemory, entry_of(function->module->binary));
    for (const Digest& key : shared_.kernels.entries_to_stamp(*shared_kernels_)) engine_.note_use(key);
  }
  return function;
}

FunctionPtr LoadedProgram::add(const KernelQuery& query, const Binary& binary, const std::string& name) {
  const ModulePtr loaded = module_for(*query.device, binary);
  FunctionPtr function = std::make_shared<const Function>(loaded, loaded->binary.kernel(name), query.signature);
  has_had_a_kernel_ = true;
  // Do not keep a kernel that was only tried. If the application asks for it later, that request must be recorded.
  if (DeferredRecording::in(engine_.config.record) != nullptr) return function;
  if (!may_share_kernels(binary)) {
    KernelSet* own = own_kernels_.get([] { return std::make_shared<KernelSet>(); }).get();
    kernels_ = own;
    return own->add(query, function);
  }
  shared_.kernels.charge(identity_, shared_kernels_, entry_of(binary).key, cost_of(entry_of(binary)));
  FunctionPtr added = shared_kernels_->add(query, function);
  KernelSet* kernels = kernels_;
  return kernels == shared_kernels_.get() ? added : kernels->add(query, function);
}

// Whether a new Program may be given them with no request, and so with no look at any file.
bool LoadedProgram::may_share_kernels(const Binary& binary) const {
  // Every compile for AMD looks for clang's configuration files. One that is added to the installation is a change of
  // compiler, which a kernel that is already loaded does not follow.
  const auto is_absent_configuration = [](const Dependency& each) {
    return each.kind == Dependency::Kind::kAbsent && each.path.ends_with(".cfg") && !is_users(each);
  };
  const Entry& entry = entry_of(binary);
  const bool is_linked = provenance_of(binary).size() > 1;  // then the dependencies are those of its parts
  return !is_linked && entry.is_cacheable && !has_variables(entry) &&
         std::ranges::all_of(entry.dependencies, is_absent_configuration);
}

}  // namespace hipjit::detail
