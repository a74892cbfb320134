#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "hipjit/binary.h"
#include "hipjit/detail.h"

namespace hipjit {

// A parameter's type, taken apart.
struct ParsedType {
  std::string base;  // without its pointers, bounds and qualifiers, such as "unsigned int" or "Pair<int, float>"
  detail::TypeShape shape;
  bool points_to_const = false;
};
// Takes what a demangler or clang prints.
ParsedType parse_type(std::string_view type);

// Throws kSignatureMismatch. `given` completes "but is given".
[[noreturn]] void throw_wrong_argument(const KernelInfo& kernel, std::size_t index, std::string_view given);

// Compares the caller's argument types with a kernel's. The checks throw kSignatureMismatch, and allocate only then.
// The kernel must outlive it.
class SignatureCheck {
 public:
  explicit SignatureCheck(const KernelInfo& kernel);

  void check_count(std::size_t count) const;
  void check_argument(std::size_t index, const detail::ArgumentType& given) const;

  // Checks the size of one buffer with all arguments, which may end in the padding that a struct of them would have.
  void check_packed(std::size_t bytes) const;

 private:
  const KernelInfo& kernel_;
  std::vector<detail::TypeShape> shapes_;
};

}  // namespace hipjit
