// Reads 64-bit little-endian ELF. Any bytes are safe: what is out of bounds reads as empty.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace hipjit {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;
  Elf64_Shdr header;
};

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym raw;

  [[nodiscard]] int type() const { return ELF64_ST_TYPE(raw.st_info); }
};

class Elf {
 public:
  // The bytes must outlive this object and all that it returns.
  explicit Elf(std::string_view bytes);

  [[nodiscard]] bool valid() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  // An empty section if there is none such.
  [[nodiscard]] const ElfSection& section(std::string_view name) const;
  [[nodiscard]] const ElfSection& section(std::uint64_t index) const;

  // From the full symbol table, else the dynamic one; by index.
  [[nodiscard]] std::vector<ElfSymbol> symbols() const;
  // The bytes that a symbol of a linked file stands for.
  [[nodiscard]] std::string_view contents(const ElfSymbol& symbol) const;
  // Whether the loader changes any of those bytes.
  [[nodiscard]] bool is_relocated(const ElfSymbol& symbol) const;
  [[nodiscard]] std::string_view note(std::string_view owner, std::uint32_t type) const;
  // The strings of the dynamic section's entries with this tag, such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string_view> dynamic_strings(std::int64_t tag) const;

 private:
  Elf64_Ehdr header_{};
  std::vector<ElfSection> sections_;
};

// A whole ELF file in memory, whose length only its own tables tell. Unlike the rest, this trusts the bytes.
std::string_view elf_image(const void* start);

}  // namespace hipjit
