#pragma once

#include <cstddef>
#include <vector>

#include "hipjit/binary.h"
#include "hipjit/detail.h"

namespace hipjit {

// Compares the caller's argument types with a kernel's. Both checks throw kSignatureMismatch, and allocate only then.
// The kernel must outlive it.
class SignatureCheck {
 public:
  explicit SignatureCheck(const KernelInfo& kernel);

  void check_count(std::size_t count) const;
  void check_argument(std::size_t index, const detail::ArgumentType& given) const;

 private:
  const KernelInfo& kernel_;
  std::vector<detail::TypeShape> shapes_;
};

}  // namespace hipjit
