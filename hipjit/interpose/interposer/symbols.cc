#include "hipjit/interpose/interposer/symbols.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace hipjit::interposer {
namespace {

template <class T>
T* at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Whether the loader has already added the library's base to these depends on its version.
std::uintptr_t table(const link_map& library, Elf64_Sxword tag) {
  for (const Elf64_Dyn* each = library.l_ld; each->d_tag != DT_NULL; ++each) {
    if (each->d_tag == tag) return each->d_un.d_ptr + (each->d_un.d_ptr < library.l_addr ? library.l_addr : 0);
  }
  return 0;
}

// Only a hash table tells how many symbols there are. In GNU's, the last symbol ends the chain of the highest bucket.
std::size_t count_symbols(const link_map& library) {
  if (const auto* classic = at<const Elf64_Word>(table(library, DT_HASH))) return classic[1];
  const auto* header = at<const Elf64_Word>(table(library, DT_GNU_HASH));
  if (header == nullptr || header[0] == 0) return 0;
  const std::span buckets(header + 4 + (std::size_t{2} * header[2]), header[0]);
  const Elf64_Word* chains = buckets.data() + buckets.size();
  const std::size_t first = header[1];
  std::size_t last = std::ranges::max(buckets);
  if (last < first) return 0;
  while (chains[last - first] % 2 == 0) ++last;
  return last + 1;
}

// The PROT_ flags of the segment with this address, or -1.
int protection_of(const link_map& library, std::uintptr_t address) {
  const auto* header = at<const Elf64_Ehdr>(library.l_addr);  // a shared library's headers are mapped at its base
  for (const Elf64_Phdr& segment : std::span(at<const Elf64_Phdr>(library.l_addr + header->e_phoff), header->e_phnum)) {
    if (segment.p_type != PT_LOAD || address - library.l_addr - segment.p_vaddr >= segment.p_memsz) continue;
    return PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
           ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  return -1;
}

}  // namespace

std::size_t static_tls_of(const link_map& library) {
  bool is_static = false;
  for (const Elf64_Dyn* each = library.l_ld; each != nullptr && each->d_tag != DT_NULL; ++each)
    is_static |= each->d_tag == DT_FLAGS && (each->d_un.d_val & DF_STATIC_TLS) != 0;
  // The program's own is placed before any library is loaded. The headers come from the file, since not every library
  // has them at its base.
  const int file = is_static && *library.l_name != '\0' ? open(library.l_name, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return 0;
  const auto read_at = [file](auto& value, std::size_t offset) {
    return pread(file, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
  };
  Elf64_Ehdr header{};
  Elf64_Phdr segment{};
  for (std::size_t i = 0, count = read_at(header, 0) ? header.e_phnum : 0; i < count && segment.p_type != PT_TLS; ++i)
    read_at(segment, header.e_phoff + (i * sizeof segment));
  close(file);
  return segment.p_type == PT_TLS ? segment.p_memsz : 0;
}

void exchange_functions(const link_map& library, std::span<const std::string_view> names, std::span<void*> functions) {
  const std::uintptr_t begin = table(library, DT_SYMTAB);
  const std::span symbols(at<Elf64_Sym>(begin), count_symbols(library));
  const std::uintptr_t page = begin - (begin % static_cast<std::uintptr_t>(getpagesize()));
  const std::size_t size = begin + symbols.size_bytes() - page;
  const int protection = library.l_addr != 0 ? protection_of(library, begin) : -1;
  if (protection < 0 || mprotect(at<void>(page), size, protection | PROT_WRITE) != 0) return;
  const char* strings = at<const char>(table(library, DT_STRTAB));
  for (Elf64_Sym& symbol : symbols) {
    const auto name = std::ranges::find(names, std::string_view(strings + symbol.st_name));
    if (name == names.end() || symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    void*& function = functions[static_cast<std::size_t>(name - names.begin())];
    void* original = at<void>(library.l_addr + symbol.st_value);
    symbol.st_value = reinterpret_cast<std::uintptr_t>(function) - library.l_addr;
    function = original;
  }
  mprotect(at<void>(page), size, protection);
}

}  // namespace hipjit::interposer
