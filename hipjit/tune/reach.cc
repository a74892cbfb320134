#include "hipjit/tune/reach.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hipjit/base/digest.h"
#include "hipjit/base/tokens.h"
#include "hipjit/code/element.h"
#include "hipjit/code/targets.h"

namespace hipjit {
namespace {

// Allocators give no address below it, where most integers are.
constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 32U;

// Whether there are words of at least `lowest`, and all of those are aligned addresses.
bool are_addresses_from(std::uintptr_t lowest, std::size_t alignment, driver::Device& device, std::string_view bytes) {
  bool has_any = false;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += sizeof(void*)) {
    const auto word = value_at<std::uintptr_t>(bytes, offset);
    if (word < lowest) continue;
    has_any = word % alignment == 0 && is_device_address(device, value_at<void*>(bytes, offset));
    if (!has_any) break;
  }
  return has_any;
}

}  // namespace

std::vector<ParameterReach> reach_of(const KernelInfo& kernel) {
  using enum ParameterReach::Kind;
  std::vector<ParameterReach> all;
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const ArgumentInfo& argument = kernel.arguments[i];
    const ParsedType type = parse_type(argument.type);
    const std::optional<Number> number = element_of(type.base).number;
    const bool has_wide_integers =
        number && element_type_of(number) == ElementType::kInteger && number->bytes == sizeof(void*);
    if (argument.type.empty() && argument.kind == ArgumentKind::kPointer) {
      all.push_back({.index = i, .kind = kPointer});
    } else if (type.shape.indirections == 0 || argument.size != sizeof(void*)) {
      if (!number && argument.size >= sizeof(void*)) all.push_back({.index = i, .kind = kValue});
      if (has_wide_integers)
        all.push_back({.index = i, .kind = kValue, .can_write = false, .may_hold_addresses = true});
    } else if (type.shape.indirections > 1) {
      const bool ends_in_const = has_token(argument.type.substr(0, argument.type.find('*')), {"const"});
      all.push_back({.index = i,
                     .kind = kPointer,
                     .can_write = !type.points_to_const,
                     .may_lead_to_pointers = !ends_in_const || !number});
    } else {
      const bool is_void = type.shape.scalar == detail::Scalar::kVoid;
      all.push_back({.index = i,
                     .kind = kPointer,
                     .can_write = !type.points_to_const,
                     .may_lead_to_pointers = !number && !is_void,
                     .may_hold_addresses = is_void || has_wide_integers,
                     .element = element_type_of(number)});
    }
  }
  std::erase_if(all, [](const ParameterReach& each) {
    return !each.can_write && !each.may_lead_to_pointers && !each.may_hold_addresses;
  });
  return all;
}

bool may_write_through_parameters(const KernelInfo& kernel) {
  return std::ranges::any_of(reach_of(kernel),
                             [](const ParameterReach& each) { return each.can_write || each.may_lead_to_pointers; });
}

std::vector<std::byte*> possible_addresses_in(std::string_view bytes) {
  constexpr std::uintptr_t kHighest = std::uintptr_t{1} << 48U;  // no user's address is above it
  std::vector<std::byte*> addresses;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes.size(); offset += sizeof(void*)) {
    const auto word = value_at<std::uintptr_t>(bytes, offset);
    // A program that is not position-independent has its own heap below that.
    const bool is_in_low_heap = word > getauxval(AT_ENTRY) && word < reinterpret_cast<std::uintptr_t>(sbrk(0));
    if ((word >= kLowestAddress || is_in_low_heap) && word < kHighest)
      addresses.push_back(value_at<std::byte*>(bytes, offset));
  }
  return addresses;
}

bool is_device_address(driver::Device& device, void* address) {
  if (vendor_of(device.properties().target.name()) == Vendor::kHost) {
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
  // The heap of a program that is not position-independent lies among indices, so there only what malloc gives counts.
  const std::uintptr_t entry = getauxval(AT_ENTRY);
  return are_addresses(device, bytes) ||
         (entry < kLowestAddress && are_addresses_from(entry, alignof(std::max_align_t), device, bytes));
}

}  // namespace hipjit
