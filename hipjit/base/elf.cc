#include "hipjit/base/elf.h"

#include <algorithm>

#include "hipjit/base/digest.h"

namespace hipjit {
namespace {

constexpr ElfSection kNoSection{};

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size) : std::string_view();
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  if (offset >= table.size()) return {};
  table.remove_prefix(offset);
  return table.substr(0, table.find('\0'));
}

std::uint64_t padded(std::uint32_t size) { return (std::uint64_t{size} + 3) / 4 * 4; }

}  // namespace

Elf::Elf(std::string_view bytes) {
  const auto header = value_at<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return;
  }
  header_ = header;
  const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
    const auto raw = value_at<Elf64_Shdr>(table, at);
    sections_.push_back({{}, raw.sh_type == SHT_NOBITS ? "" : slice(bytes, raw.sh_offset, raw.sh_size), raw});
  }
  const std::string_view names = section(header.e_shstrndx).bytes;
  for (ElfSection& each : sections_) each.name = string_at(names, each.header.sh_name);
}

const ElfSection& Elf::section(std::string_view name) const {
  for (const ElfSection& each : sections_) {
    if (each.name == name) return each;
  }
  return kNoSection;
}

const ElfSection& Elf::section(std::uint64_t index) const {
  return index < sections_.size() ? sections_[index] : kNoSection;
}

std::vector<ElfSymbol> Elf::symbols() const {
  const ElfSection* table = &section(".symtab");
  if (table->bytes.empty()) table = &section(".dynsym");
  const std::string_view names = section(table->header.sh_link).bytes;
  std::vector<ElfSymbol> symbols;
  for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= table->bytes.size(); at += sizeof(Elf64_Sym)) {
    const auto raw = value_at<Elf64_Sym>(table->bytes, at);
    symbols.push_back({string_at(names, raw.st_name), raw});
  }
  return symbols;
}

std::string_view Elf::contents(const ElfSymbol& symbol) const {
  const ElfSection& home = section(symbol.raw.st_shndx);
  return slice(home.bytes, symbol.raw.st_value - home.header.sh_addr, symbol.raw.st_size);
}

bool Elf::is_relocated(const ElfSymbol& symbol) const {
  for (const ElfSection& each : sections_) {
    const Elf64_Shdr& header = each.header;
    if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) continue;
    // Dynamic relocations name no section, and give addresses. The others give offsets in the section that they name.
    if (header.sh_info != 0 && header.sh_info != symbol.raw.st_shndx) continue;
    const std::size_t step = header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (std::size_t at = 0; at + step <= each.bytes.size(); at += step) {
      if (value_at<Elf64_Rel>(each.bytes, at).r_offset - symbol.raw.st_value < symbol.raw.st_size) return true;
    }
  }
  return false;
}

std::string_view Elf::note(std::string_view owner, std::uint32_t type) const {
  for (const ElfSection& each : sections_) {
    if (each.header.sh_type != SHT_NOTE) continue;
    for (std::uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= each.bytes.size();) {
      const auto raw = value_at<Elf64_Nhdr>(each.bytes, at);
      const std::uint64_t name = at + sizeof raw;
      const std::uint64_t description = name + padded(raw.n_namesz);
      if (raw.n_type == type && string_at(slice(each.bytes, name, raw.n_namesz), 0) == owner) {
        return slice(each.bytes, description, raw.n_descsz);
      }
      at = description + padded(raw.n_descsz);
    }
  }
  return {};
}

std::vector<std::string_view> Elf::dynamic_strings(std::int64_t tag) const {
  const ElfSection& dynamic = section(".dynamic");
  std::vector<std::string_view> strings;
  for (std::size_t at = 0; at < dynamic.bytes.size(); at += sizeof(Elf64_Dyn)) {
    const auto raw = value_at<Elf64_Dyn>(dynamic.bytes, at);
    if (raw.d_tag == tag) strings.push_back(string_at(section(dynamic.header.sh_link).bytes, raw.d_un.d_val));
  }
  return strings;
}

std::string_view elf_image(const void* start) {
  const auto* bytes = static_cast<const char*>(start);
  const auto header = value_at<Elf64_Ehdr>({bytes, sizeof(Elf64_Ehdr)}, 0);
  const std::string_view table(bytes + header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  std::uint64_t size = std::max(header.e_shoff + table.size(), header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
    const auto section = value_at<Elf64_Shdr>(table, at);
    if (section.sh_type != SHT_NOBITS) size = std::max(size, section.sh_offset + section.sh_size);
  }
  return {bytes, size};
}

}  // namespace hipjit
