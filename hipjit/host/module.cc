#include "hipjit/host/module.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "hipjit/base/digest.h"
#include "hipjit/base/file.h"
#include "hipjit/error.h"

namespace hipjit::driver {
namespace {

// The loader takes a name that it has seen for the same library, and descriptor numbers come round again. So each
// load spells the path in a way of its own.
std::string unique_path_of(const Fd& file) {
  static std::atomic<std::uint64_t> loads{0};
  std::string path = "/proc/self/";
  for (std::uint64_t bits = ++loads; bits != 0; bits >>= 1U) path += (bits & 1U) != 0 ? "./" : "/";
  return cat(path, "fd/", file.get());
}

}  // namespace

HostModule::HostModule(const void* image) : library_(nullptr, dlclose) {
  const std::string_view code = elf_image(image);
  const Elf elf(code);
  const std::vector<ElfSymbol> symbols = elf.symbols();
  if (!host::has_avx2() && std::ranges::find(symbols, host::kNeedsAvx2, &ElfSymbol::name) != symbols.end()) {
    throw Error(
        ErrorCode::kDriver,
        "this code for the host needs a processor with AVX2 and FMA; compile it on this machine, or on one like it");
  }
  const Fd file = memory_file("hipjit-module", code);
  if (!file) throw Error(ErrorCode::kDriver, "cannot load a module from memory: " + error_text(errno));
  library_.reset(dlopen(unique_path_of(file).c_str(), RTLD_NOW | RTLD_LOCAL));
  link_map* map = nullptr;
  if (!library_ || dlinfo(library_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
    throw Error(ErrorCode::kDriver, cat("cannot load a module: ", dlerror()));
  }
  base_ = map->l_addr;
  const auto exported = [&](std::string_view name) { return dlsym(library_.get(), std::string(name).c_str()); };
  void* const whole_state = exported(host::kStateFunction);
  void* const state = whole_state != nullptr ? whole_state : exported(host::kBasicStateFunction);
  if (state == nullptr) throw Error(ErrorCode::kDriver, cat("cannot load a module: ", dlerror()));
  void* const get_warp_size = exported(host::kWarpSizeFunction);
  if (host::is_checked_build(elf)) checked_ = std::make_unique<CheckedLibrary>(elf, base_);

  // Neither a static kernel nor a variable has a dynamic symbol.
  for (const auto& [function, descriptor] : host::kernel_symbols(elf)) {
    HostKernel kernel{
        .address = pointer_at(base_ + function.raw.st_value),
        .descriptor = pointer_at<const host::KernelDescriptor>(base_ + descriptor.raw.st_value),
        .thread_state = reinterpret_cast<host::BasicThreadState* (*)()>(state),
        .has_basic_state = whole_state == nullptr,
        .warp_size = get_warp_size != nullptr ? reinterpret_cast<std::uint32_t (*)()>(get_warp_size)() : 32,
        .checked = checked_.get()};
    if (!kernel.has_basic_state)
      kernel.schedule = host::Schedule{kernel.numbers()[std::size_t{2} * kernel.descriptor->argument_count]};
    functions[std::string(function.name)] = {.kernel = kernel, .symbol = std::string(function.name)};
  }
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type() != STT_OBJECT || (elf.section(symbol.raw.st_shndx).header.sh_flags & SHF_WRITE) == 0) continue;
    variables[std::string(symbol.name)] = {pointer_at(base_ + symbol.raw.st_value), symbol.raw.st_size};
  }
  if (const std::string_view twin = elf.section(host::kLockstepSection).bytes; !twin.empty()) load_lockstep_twin(twin);
}

// The twin reaches each variable through its table of addresses, which is pointed at this library's own.
void HostModule::load_lockstep_twin(std::string_view code) {
  lockstep_ = std::make_unique<HostModule>(code.data());
  for (auto& [symbol, function] : functions) {
    if (function.kernel.schedule == host::Schedule::kInLockstep) function = lockstep_->functions.at(symbol);
  }
  const Elf twin(code);
  const Strings shared = host::variable_symbols(twin);
  const std::string_view relocations = twin.section(".rela.dyn").bytes;
  for (std::size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela)) {
    const auto relocation = value_at<Elf64_Rela>(relocations, at);
    const auto symbol =
        value_at<Elf64_Sym>(twin.section(".dynsym").bytes, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
    const std::string name = twin.section(".dynstr").bytes.substr(symbol.st_name).data();
    if (!is_among(name, shared)) continue;
    const std::byte* address =
        (variables.contains(name) ? variables : lockstep_->variables).at(name).data() + relocation.r_addend;
    std::memcpy(pointer_at(lockstep_->base_ + relocation.r_offset), static_cast<const void*>(&address), sizeof address);
  }
}

}  // namespace hipjit::driver
