// What the checker needs to know of a loaded library: its source lines, and where its __shared__ variables are.
#pragma once

#include <string>
#include <vector>

#include "hipjit/code/host_object.h"
#include "hipjit/host/address_range.h"

namespace hipjit::driver {

class CheckedLibrary {
 public:
  // A block's shared memory is the library's thread-local storage. Its offsets are from the start of that.
  struct SharedVariable {
    AddressRange offsets;
    std::string name;      // empty for the dynamic shared memory
    bool is_users = true;  // otherwise it is the state of hipjit or of C++
  };

  CheckedLibrary(const Elf& elf, std::uintptr_t base);

  // Null for code of hipjit's or the system's headers, or outside the library.
  [[nodiscard]] const host::SourceLine* line_at(std::uintptr_t return_address) const;
  static std::string describe(const host::SourceLine* line);

  AddressRange image;
  std::vector<SharedVariable> shared;  // by offset
  std::size_t shared_size = 0;
  std::size_t state_offset = 0;
  bool allocates = false;  // it calls the likes of malloc

 private:
  std::vector<const host::SourceLine*> lines_;  // by address
};

}  // namespace hipjit::driver
