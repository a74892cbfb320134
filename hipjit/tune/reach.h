// What a launch can write, as far as its parameters' types and its arguments tell.
#pragma once

#include <string>
#include <vector>

#include "hipjit/launch/function.h"
#include "hipjit/memory_range.h"

namespace hipjit {

struct ParameterReach {
  enum class Kind : std::uint8_t {
    kPointer,
    kValue,  // a struct, or a value of unknown type: any of its words may be a pointer
  };

  std::size_t index;
  Kind kind;
  bool can_write = true;
  bool may_lead_to_pointers = false;  // it points to pointers, or to structs
  bool may_hold_addresses = false;    // it is, or points to, integers of 64 bits; or points to void
  ElementType element = ElementType::kOther;
};

// Leaves out numbers and pointers to constant numbers, unless those may be addresses.
std::vector<ParameterReach> reach_of(const KernelInfo& kernel);
// Whether its parameters' types let it write anything.
bool may_write_through_parameters(const KernelInfo& kernel);

// The aligned words among the bytes that have the shape of an address.
std::vector<std::byte*> possible_addresses_in(std::string_view bytes);

// Whether the device knows of memory there.
bool is_device_address(driver::Device& device, void* address);

// Whether integers of 64 bits are addresses and sizes, as in a table of tensors. Keys and hashes may look like
// addresses by chance, but not all of them.
bool are_addresses(driver::Device& device, std::string_view bytes);
// The same for an array, which may also have addresses that are as small as a size.
bool is_table_of_addresses(driver::Device& device, std::string_view bytes);

}  // namespace hipjit
