#include "hipjit/host/checked_library.h"

#include <algorithm>

#include "hipjit/base/tokens.h"
#include "hipjit/code/names.h"

namespace hipjit::driver {
namespace {

std::uintptr_t target_of(const std::int32_t& offset) {
  return reinterpret_cast<std::uintptr_t>(&offset) + static_cast<std::uintptr_t>(std::intptr_t{offset});
}

std::uintptr_t code_of(const host::SourceLine* line) { return target_of(line->code); }

// A kernel's own variable is mangled _ZZ<function>E<length><name>, and perhaps a number after an underscore.
std::string variable_name(std::string_view symbol) {
  for (std::size_t at = symbol.starts_with("_ZZ") ? symbol.size() : 0; at-- > 0;) {
    if (symbol[at] != 'E') continue;
    std::size_t end = at + 1;
    std::size_t length = 0;
    for (; end < symbol.size() && is_digit(symbol[end]); ++end)
      length = length * 10 + static_cast<std::size_t>(symbol[end] - '0');
    const std::size_t left = symbol.size() - end;
    if (length > 0 && (length == left || (length < left && symbol[end + length] == '_')))
      return std::string(symbol.substr(end, length));
  }
  return demangle(std::string(symbol)).name;
}

}  // namespace

CheckedLibrary::CheckedLibrary(const Elf& elf, std::uintptr_t base) : image{base, 0} {
  for (const ElfSection& section : elf.sections()) {
    const Elf64_Shdr& header = section.header;
    if ((header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC)
      image.size = std::max(image.size, header.sh_addr + header.sh_size);
  }
  const Elf64_Shdr& table = elf.section(host::kLinesSection).header;
  for (const host::SourceLine& line :
       std::span(pointer_at<const host::SourceLine>(base + table.sh_addr), table.sh_size / sizeof(host::SourceLine))) {
    lines_.push_back(&line);
  }
  std::ranges::stable_sort(lines_, {}, code_of);

  const std::vector<ElfSymbol> symbols = elf.symbols();
  const auto dynamic = std::ranges::find(symbols, host::kDynamicShared, &ElfSymbol::name);
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.raw.st_shndx == SHN_UNDEF)
      allocates |=
          contains(symbol.name, "alloc") || contains(symbol.name, "memalign") || symbol.name.starts_with("_Zn");
    if (symbol.type() != STT_TLS || symbol.raw.st_size == 0) continue;
    const AddressRange offsets{symbol.raw.st_value, symbol.raw.st_size};
    shared_size = std::max(shared_size, offsets.end());
    if (symbol.name == host::kStateVariable) state_offset = offsets.begin;
    if (symbol.name == host::kDynamicShared) {
      shared.push_back({.offsets = offsets, .name = ""});
    } else if (dynamic == symbols.end() || dynamic->raw.st_value != offsets.begin) {
      const bool is_state = symbol.name.starts_with("__hipjit_") || symbol.name.starts_with("_ZGV") ||
                            contains(symbol.name, "__tls_guard");
      shared.push_back({.offsets = offsets, .name = variable_name(symbol.name), .is_users = !is_state});
    }
  }
  std::ranges::sort(shared, {}, [](const SharedVariable& variable) { return variable.offsets.begin; });
}

const host::SourceLine* CheckedLibrary::line_at(std::uintptr_t return_address) const {
  const auto after = std::ranges::lower_bound(lines_, return_address, {}, code_of);
  return after != lines_.begin() && image.has(return_address) && after[-1]->line != 0 ? after[-1] : nullptr;
}

std::string CheckedLibrary::describe(const host::SourceLine* line) {
  return line == nullptr ? "an unknown line" : cat(pointer_at<const char>(target_of(line->file_name)), ":", line->line);
}

}  // namespace hipjit::driver
