#include "hipjit/tune/reach.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include "hipjit/base/digest.h"
#include "hipjit/base/tokens.h"
#include "hipjit/code/element.h"
#include "hipjit/code/targets.h"

namespace hipjit {
namespace {

// Allocators give no address below it, where most integers are.
constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 32U;

// A program that is not position-independent has its heap after its own image, far below kLowestAddress.
std::uintptr_t end_of_executable() {
  static const std::uintptr_t kEnd = [] {
    std::uintptr_t end = getauxval(AT_ENTRY);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR));
    for (const Elf64_Phdr& each : std::span(segments, getauxval(AT_PHNUM)))
      end = std::max<std::uintptr_t>(end, each.p_vaddr + each.p_memsz);
    return end;
  }();
  return kEnd;
}

bool is_host(const driver::Device& device) { return vendor_of(device.properties().target.name()) == Vendor::kHost; }

// Whether there are words of at least `lowest`, and all of those are aligned addresses.
bool are_addresses_from(std::uintptr_t lowest, std::size_t alignment, driver::Device& device, std::string_view bytes) {
  bool has_any = false;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += sizeof(void*)) {
    const auto word = value_at<std::uintptr_t>(bytes, offset);
    if (word < lowest || static_cast<std::intptr_t>(word) < 0) continue;
    has_any = word % alignment == 0 && is_device_address(device, value_at<void*>(bytes, offset));
    if (!has_any) break;
  }
  return has_any;
}

}  // namespace

std::vector<ParameterReach> reach_of(const KernelInfo& kernel) {
  using enum ParameterReach::Kind;
  using enum PointerSearch;
  std::vector<ParameterReach> all;
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const ArgumentInfo& argument = kernel.arguments[i];
    const ParsedType type = parse_type(argument.type);
    const std::optional<Number> number = element_of(type.base).number;
    const bool has_wide_integers =
        number && element_type_of(number) == ElementType::kInteger && number->bytes == sizeof(void*);
    if (argument.type.empty() && argument.kind == ArgumentKind::kPointer) {
      all.push_back({.index = i, .kind = kPointer, .search = kLikely});
    } else if (type.shape.indirections == 0 || argument.size != sizeof(void*)) {
      if (!number && argument.size >= sizeof(void*)) all.push_back({.index = i, .kind = kValue, .search = kAll});
      if (has_wide_integers) all.push_back({.index = i, .kind = kValue, .can_write = false, .search = kIfTable});
    } else if (type.shape.indirections > 1) {
      const bool ends_in_const = has_token(argument.type.substr(0, argument.type.find('*')), {"const"});
      all.push_back({.index = i,
                     .kind = kPointer,
                     .can_write = !type.points_to_const,
                     .search = ends_in_const && number ? kNone : kAll});
    } else {
      const bool may_hold_addresses = has_wide_integers || type.shape.scalar == detail::Scalar::kVoid;
      const PointerSearch by_type = number ? kNone : kAll;
      all.push_back({.index = i,
                     .kind = kPointer,
                     .can_write = !type.points_to_const,
                     .search = may_hold_addresses ? kIfTable : by_type,
                     .element = element_type_of(number)});
    }
  }
  std::erase_if(all, [](const ParameterReach& each) { return !each.can_write && each.search == kNone; });
  return all;
}

bool may_write_through_parameters(const KernelInfo& kernel) {
  return std::ranges::any_of(reach_of(kernel), [](const ParameterReach& each) {
    return each.can_write || each.search == PointerSearch::kAll;
  });
}

// On the host, new memory holds the pointers of the heap's earlier users.
PointerSearch search_for_untyped(const driver::Device& device) {
  return is_host(device) ? PointerSearch::kKnown : PointerSearch::kLikely;
}

PointerSearch search_for(const detail::ModuleVariable& variable) {
  // A larger one is an array, in which some of the many numbers may look like addresses.
  constexpr std::size_t kLargestStruct = 1024;
  if (variable.is_relocated) return PointerSearch::kKnown;
  return variable.range.bytes <= kLargestStruct ? PointerSearch::kAll : PointerSearch::kLikely;
}

std::vector<std::byte*> possible_addresses_in(std::string_view bytes) {
  constexpr std::uintptr_t kHighest = std::uintptr_t{1} << 48U;  // no user's address is above it
  const std::uintptr_t heap_begin = end_of_executable();
  const auto heap_end = reinterpret_cast<std::uintptr_t>(sbrk(0));
  std::vector<std::byte*> addresses;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += sizeof(void*)) {
    const auto word = value_at<std::uintptr_t>(bytes, offset);
    const bool is_in_low_heap = word > heap_begin && word < heap_end;
    if ((word >= kLowestAddress || is_in_low_heap) && word < kHighest)
      addresses.push_back(value_at<std::byte*>(bytes, offset));
  }
  return addresses;
}

bool is_likely_pointer(const std::byte* address) {
  constexpr std::uint32_t kLargestUsualIndex = 1U << 24U;
  const auto low = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address));
  return low > kLargestUsualIndex && low % alignof(std::max_align_t) == 0;
}

bool is_device_address(driver::Device& device, void* address) {
  if (is_host(device)) {
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    unsigned char is_resident = 0;
    return mincore(static_cast<std::byte*>(address) - reinterpret_cast<std::uintptr_t>(address) % page, 1,
                   &is_resident) == 0;
  }
  const driver::Device::Scope scope(device);
  int ordinal = -1;
  const int status = device.api.get_pointer_attribute(&ordinal, driver::kPointerDeviceOrdinal, address);
  if (status != 0) device.forget_error(status);
  return status == 0 && ordinal >= 0;
}

bool are_addresses(driver::Device& device, std::string_view bytes) {
  return are_addresses_from(kLowestAddress, 1, device, bytes);
}

bool is_table_of_addresses(driver::Device& device, std::string_view bytes) {
  // A low heap lies among indices, so there only what malloc gives counts.
  const std::uintptr_t heap = end_of_executable();
  return are_addresses(device, bytes) ||
         (heap < kLowestAddress && are_addresses_from(heap, alignof(std::max_align_t), device, bytes));
}

}  // namespace hipjit
