// What a launch can write, as far as its parameters' types and its arguments tell.
#pragma once

#include <string>
#include <vector>

#include "hipjit/launch/function.h"
#include "hipjit/launch/module.h"
#include "hipjit/memory_range.h"

namespace hipjit {

// Which words of some memory are taken for pointers.
enum class PointerSearch : std::uint8_t {
  kNone,
  kAll,      // that are addresses, as its type is that of pointers or structs
  kIfTable,  // all, if it has nothing but addresses and sizes; else none
  kLikely,   // the same, but else the known ones, and those for which is_likely_pointer() holds
  kKnown,    // those that lead into an array or a Buffer
};

struct ParameterReach {
  enum class Kind : std::uint8_t {
    kPointer,
    kValue,  // a struct, or a value of unknown type: any of its words may be a pointer
  };

  std::size_t index;
  Kind kind;
  bool can_write = true;
  PointerSearch search = PointerSearch::kNone;  // in the value, or in what the pointer leads to
  ElementType element = ElementType::kOther;
};

// Leaves out numbers and pointers to constant numbers, unless those may be addresses.
std::vector<ParameterReach> reach_of(const KernelInfo& kernel);
// Whether its parameters' types let it write anything.
bool may_write_through_parameters(const KernelInfo& kernel);

// For memory whose type is not known.
PointerSearch search_for_untyped(const driver::Device& device);
PointerSearch search_for(const detail::ModuleVariable& variable);

// The aligned words among the bytes that have the shape of an address.
std::vector<std::byte*> possible_addresses_in(std::string_view bytes);

// Whether it is aligned, and unlike two indices of 32 bits, which in a large array may well make up an address.
bool is_likely_pointer(const std::byte* address);

// Whether the device knows of memory there.
bool is_device_address(driver::Device& device, void* address);

// Whether integers of 64 bits are addresses and sizes, as in a table of tensors. Keys and hashes may look like
// addresses by chance, but not all of them.
bool are_addresses(driver::Device& device, std::string_view bytes);
// The same for an array, which may also have addresses that are as small as a size.
bool is_table_of_addresses(driver::Device& device, std::string_view bytes);

}  // namespace hipjit
