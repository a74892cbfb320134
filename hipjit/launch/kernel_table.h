// What makes asking a Program again cheap.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hipjit/instance.h"
#include "hipjit/launch/function.h"

namespace hipjit::detail {

// A request for a kernel, not yet spelled.
struct KernelQuery {
  const DeviceState* device;
  const SignatureInfo* signature;
  std::span<const NamePart> name;

  // Equal only for equal queries.
  [[nodiscard]] std::string bytes() const;
};

// The kernels that one thread has asked one Program for. It starts afresh when it is full.
class alignas(64) KernelTable {
 public:
  static constexpr std::size_t kMostKernels = 1024;

  // Null if it is not here. Allocates nothing.
  [[nodiscard]] const FunctionPtr* find(const KernelQuery& query) const;
  // Returns a handle with a reference count of this table's own, so that threads do not write to a shared one.
  FunctionPtr add(const KernelQuery& query, const FunctionPtr& function);

 private:
  struct Part {
    NamePart::Kind kind;
    std::uint64_t value;
    std::string text;
  };
  struct Slot {
    std::uint64_t hash = 0;
    const DeviceState* device = nullptr;  // null in an empty slot
    const SignatureInfo* signature = nullptr;
    std::vector<Part> name;
    FunctionPtr function;
  };

  Slot& place(Slot slot);

  std::vector<Slot> slots_ = std::vector<Slot>(8);  // open addressing; a power of two, at most half full
  std::size_t used_ = 0;
};

// A small number that no other living thread has; or kMostThreads, if there are more threads than that.
inline constexpr std::size_t kMostThreads = 256;
std::size_t thread_number();

}  // namespace hipjit::detail
