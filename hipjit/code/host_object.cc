#include "hipjit/code/host_object.h"

#include <map>
#include <set>

#include "hipjit/base/digest.h"
#include "hipjit/code/code_object.h"
#include "hipjit/code/names.h"

namespace hipjit {
namespace {

// Every function and variable has a section of its own, so relocations tell what uses what.
class References {
 public:
  explicit References(const Elf& elf) : symbols_(elf.symbols()) {
    for (const ElfSection& section : elf.sections()) {
      if (section.header.sh_type == SHT_RELA) relocations_[section.header.sh_info] = section.bytes;
    }
  }

  [[nodiscard]] const std::vector<ElfSymbol>& symbols() const { return symbols_; }

  [[nodiscard]] std::vector<ElfSymbol> from(std::uint64_t section) const {
    std::vector<ElfSymbol> used;
    const auto found = relocations_.find(section);
    for (std::size_t at = 0; found != relocations_.end() && at < found->second.size(); at += sizeof(Elf64_Rela)) {
      const std::size_t index = ELF64_R_SYM(value_at<Elf64_Rela>(found->second, at).r_info);
      if (index < symbols_.size()) used.push_back(symbols_[index]);
    }
    return used;
  }

  // These sections, and all that they use, however indirectly.
  [[nodiscard]] std::set<std::uint64_t> reached_from(std::vector<std::uint64_t> pending) const {
    std::set<std::uint64_t> reached(pending.begin(), pending.end());
    while (!pending.empty()) {
      const std::uint64_t next = pending.back();
      pending.pop_back();
      for (const ElfSymbol& used : from(next)) {
        if (reached.insert(used.raw.st_shndx).second) pending.push_back(used.raw.st_shndx);
      }
    }
    return reached;
  }

 private:
  std::vector<ElfSymbol> symbols_;
  std::map<std::uint64_t, std::string_view> relocations_;
};

bool is_ours(std::string_view name) { return contains(name, "__hipjit_"); }

bool is_variable(const Elf& elf, const ElfSymbol& symbol) {
  const ElfSection& home = elf.section(symbol.raw.st_shndx);
  return symbol.type() == STT_OBJECT && (home.header.sh_flags & SHF_WRITE) != 0 &&
         !home.name.starts_with(".data.rel.ro") && !is_ours(symbol.name);
}

// __shared__ variables are thread-local ones.
std::uint32_t static_shared_bytes(const Elf& elf, const References& references, const ElfSymbol& kernel) {
  std::uint64_t bytes = 0;
  for (const std::uint64_t index : references.reached_from({kernel.raw.st_shndx})) {
    const ElfSection& section = elf.section(index);
    if ((section.header.sh_flags & SHF_TLS) != 0 && !is_ours(section.name)) {
      bytes += std::min<std::uint64_t>(section.header.sh_size, UINT32_MAX);
    }
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(bytes, UINT32_MAX));
}

// The descriptor points to a function template whose parameters are the kernel's, so its symbol has their types even
// where the kernel's does not.
Strings parameter_types(const References& references, const ElfSymbol& descriptor) {
  for (const ElfSymbol& used : references.from(descriptor.raw.st_shndx)) {
    for (const ElfSymbol& symbol : references.symbols()) {
      if (symbol.type() != STT_FUNC || symbol.raw.st_shndx != used.raw.st_shndx) continue;
      const std::string name = demangle(std::string(symbol.name)).name;
      const std::size_t open = name.find('<');
      if (open != std::string::npos) return split_type_list(name.substr(open + 1, name.size() - open - 2));
    }
  }
  return {};
}

KernelInfo read_host_kernel(const Elf& elf, const References& references, const host::KernelSymbols& symbols) {
  const std::string_view bytes = elf.contents(symbols.descriptor);
  const auto descriptor = value_at<host::KernelDescriptor>(bytes, 0);
  if (sizeof descriptor + std::uint64_t{descriptor.argument_count} * 8 > bytes.size())
    throw_malformed_code("a short descriptor");
  KernelInfo kernel{.symbol = std::string(symbols.kernel.name), .max_threads = descriptor.max_threads};
  kernel.shared_bytes = static_shared_bytes(elf, references, symbols.kernel);
  Strings types = parameter_types(references, symbols.descriptor);
  if (types.size() != descriptor.argument_count) types.assign(descriptor.argument_count, "");
  std::uint32_t offset = 0;
  for (std::size_t i = 0; i < descriptor.argument_count; ++i) {
    const auto [size, alignment] = value_at<std::array<std::uint32_t, 2>>(bytes, sizeof descriptor + i * 8);
    offset = (offset + alignment - 1) & ~(alignment - 1);
    const ArgumentKind kind = types[i].ends_with('*') ? ArgumentKind::kPointer : ArgumentKind::kUnknown;
    kernel.arguments.push_back({.offset = offset, .size = size, .kind = kind, .type = types[i]});
    offset += size;
  }
  return kernel;
}

}  // namespace

// A static variable of a function is mangled _ZZ<function>E<variable>. An extern "C" function stands there as
// <length><name>.
std::vector<host::KernelSymbols> host::kernel_symbols(const Elf& elf) {
  const std::vector<ElfSymbol> symbols = elf.symbols();
  std::map<std::string_view, ElfSymbol> functions;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type() == STT_FUNC) functions[symbol.name] = symbol;
  }
  const std::string suffix = cat("E", kDescriptorName.size(), kDescriptorName);
  std::vector<KernelSymbols> kernels;
  for (const ElfSymbol& descriptor : symbols) {
    if (!descriptor.name.starts_with("_ZZ") || !descriptor.name.ends_with(suffix)) continue;
    const std::string_view encoding = descriptor.name.substr(3, descriptor.name.size() - 3 - suffix.size());
    auto kernel = functions.find(cat("_Z", encoding));
    if (kernel == functions.end()) {
      const std::string name = demangle(cat("_Z", encoding, "v")).name;
      kernel = functions.find(std::string_view(name).substr(name.rfind(':') + 1));
    }
    if (kernel == functions.end()) throw_malformed_code(cat("no kernel belongs to ", descriptor.name));
    kernels.push_back({kernel->second, descriptor});
  }
  return kernels;
}

std::string host::pointer_target(const Elf& elf, std::string_view variable) {
  const References references(elf);
  for (const ElfSymbol& pointer : references.symbols()) {
    if (pointer.name != variable) continue;
    for (const ElfSymbol& used : references.from(pointer.raw.st_shndx)) {
      for (const ElfSymbol& symbol : references.symbols()) {
        if (symbol.type() != STT_SECTION && symbol.raw.st_shndx == used.raw.st_shndx && symbol.raw.st_size > 0) {
          return std::string(symbol.name);
        }
      }
    }
  }
  return {};
}

Strings host::dynamic_shared_symbols(const Elf& elf) {
  Strings names;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (is_ours(symbol.name) || symbol.name == "_TLS_MODULE_BASE_") continue;  // the linker defines that
    if (symbol.type() == STT_TLS && symbol.raw.st_shndx == SHN_UNDEF) names.emplace_back(symbol.name);
  }
  return names;
}

Strings host::unneeded_symbols(const Elf& elf) {
  const References references(elf);
  std::vector<std::uint64_t> roots;
  for (const KernelSymbols& symbols : kernel_symbols(elf)) roots.push_back(symbols.kernel.raw.st_shndx);
  for (std::size_t i = 0; i < elf.sections().size(); ++i) {
    if ((elf.section(i).header.sh_flags & SHF_WRITE) != 0) roots.push_back(i);
  }
  std::set<std::string_view> needed;
  for (const std::uint64_t section : references.reached_from(roots)) {
    for (const ElfSymbol& used : references.from(section)) needed.insert(used.name);
  }
  Strings unneeded;
  for (const ElfSymbol& symbol : references.symbols()) {
    // What the linker adds may need a reserved name.
    const bool is_reserved = symbol.name.starts_with('_') && !symbol.name.starts_with("_Z");
    if (symbol.raw.st_shndx != SHN_UNDEF || symbol.name.empty() || symbol.type() == STT_TLS || is_reserved) continue;
    if (!needed.contains(symbol.name)) unneeded.emplace_back(symbol.name);
  }
  return unneeded;
}

Strings host::variable_symbols(const Elf& elf) {
  Strings names;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (is_variable(elf, symbol)) names.emplace_back(symbol.name);
  }
  return names;
}

bool host::is_lockstep_build(const Elf& elf) {
  const std::vector<ElfSymbol> symbols = elf.symbols();
  return std::ranges::find(symbols, kLockstepFunction, &ElfSymbol::name) != symbols.end();
}

bool host::is_checked_build(const Elf& elf) { return !elf.section(kLinesSection).bytes.empty(); }

std::vector<host::KernelNeeds> host::needs_of_kernels(const Elf& elf) {
  const References references(elf);
  std::vector<KernelNeeds> all;
  for (const auto& [kernel, descriptor] : kernel_symbols(elf)) {
    const std::set<std::uint64_t> reached = references.reached_from({kernel.raw.st_shndx});
    const auto count = value_at<KernelDescriptor>(elf.contents(descriptor), 0).argument_count;
    KernelNeeds needs{.symbol = std::string(kernel.name),
                      .schedule_offset = elf.section(descriptor.raw.st_shndx).header.sh_offset +
                                         descriptor.raw.st_value + sizeof(KernelDescriptor) + std::size_t{8} * count};
    std::set<std::string_view> waits;
    for (const ElfSymbol& symbol : references.symbols()) {
      if (symbol.raw.st_shndx == SHN_UNDEF || !reached.contains(symbol.raw.st_shndx)) continue;
      if (symbol.name.starts_with("__hipjit_wait_")) waits.insert(symbol.name);
      if (!is_variable(elf, symbol)) continue;
      needs.has_own_variables |=
          ELF64_ST_BIND(symbol.raw.st_info) == STB_LOCAL || !references.from(symbol.raw.st_shndx).empty();
    }
    needs.schedule = waits.contains("__hipjit_wait_in_lockstep")  ? Schedule::kInLockstep
                     : waits.contains("__hipjit_wait_with_value") ? Schedule::kGeneral
                     : waits.empty()                              ? Schedule::kLoop
                                                                  : Schedule::kRing;
    all.push_back(std::move(needs));
  }
  return all;
}

bool host::has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") != 0 && __builtin_cpu_supports("fma") != 0;
#else
  return false;
#endif
}

CodeObject read_host_object(const Elf& elf) {
  CodeObject object;
  const References references(elf);
  for (const host::KernelSymbols& symbols : host::kernel_symbols(elf)) {
    object.kernels.push_back(read_host_kernel(elf, references, symbols));
  }
  for (const ElfSymbol& symbol : references.symbols()) object.has_variables |= is_variable(elf, symbol);
  return object;
}

}  // namespace hipjit
