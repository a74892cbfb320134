// Names a template instantiation by C++ types and run-time values.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "hipjit/detail.h"
#include "hipjit/scalar.h"

namespace hipjit {

namespace detail {

struct TypeTag {
  std::string_view name;
};

// A template's name or one of its arguments, not yet spelled.
struct NamePart {
  enum class Kind : std::uint8_t { kText, kBool, kSigned, kUnsigned, kEnum };

  constexpr NamePart(std::string_view spelling) : text(spelling) {}
  constexpr NamePart(TypeTag type) : text(type.name) {}
  template <std::integral T>
  constexpr NamePart(T number)
      : kind(std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned), value(static_cast<std::uint64_t>(number)) {
    if (std::is_same_v<T, bool>) kind = Kind::kBool;
  }
  template <class T>
    requires std::is_enum_v<T>
  constexpr NamePart(T enumerator)
      : kind(Kind::kEnum), text(type_name<T>()), value(static_cast<std::uint64_t>(enumerator)) {}

  Kind kind = Kind::kText;
  std::string_view text{};
  std::uint64_t value = 0;
};

HIPJIT_API std::string spell(std::span<const NamePart> parts);

}  // namespace detail

// A type as an argument of instance(). The kernel source must know it by the same name.
template <class T>
inline constexpr detail::TypeTag type{spelling<T>};

// What instance() returns. Like a string_view, it refers to the strings that it was given.
template <std::size_t N>
class Instance {
 public:
  explicit constexpr Instance(const std::array<detail::NamePart, N + 1>& parts) : parts_(parts) {}
  // Its name expression, such as "scale<float, 256>".
  operator std::string() const { return detail::spell(parts_); }

 private:
  friend class Program;
  std::array<detail::NamePart, N + 1> parts_;
};

// Arguments are type<T>, integers, booleans, enumerators, or strings that are passed on as written.
template <class... Arguments>
constexpr Instance<sizeof...(Arguments)> instance(std::string_view name, const Arguments&... arguments) {
  return Instance<sizeof...(Arguments)>({detail::NamePart(name), detail::NamePart(arguments)...});
}

}  // namespace hipjit
