// Comparisons, which set SCC or a mask of lanes.
#include <cmath>

#include "tests/gpu_model/isa/opcodes.h"

namespace gpu_model {
namespace {

// A condition is the set of outcomes for which it holds.
enum Outcome : u8 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
struct Condition {
  const char* name;
  int outcomes;
};
constexpr auto kConditions = std::to_array<Condition>({
    {"lt", kLess},
    {"eq", kEqual},
    {"gt", kGreater},
    {"le", kLess | kEqual},
    {"ge", kGreater | kEqual},
    {"lg", kLess | kGreater},
    {"ne", kLess | kGreater},
    {"o", ~kUnordered},
    {"u", kUnordered},
    {"nlt", ~kLess},
    {"neq", ~kEqual},
    {"ngt", ~kGreater},
    {"nle", ~(kLess | kEqual)},
    {"nge", ~(kGreater | kEqual)},
    {"nlg", ~(kLess | kGreater)},
});

template <class T>
bool holds(int outcomes, T a, T b) {
  return (outcomes & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

// Inactive lanes get a zero.
void write_mask(Wave& wave, const Operand& destination, const std::function<bool(int lane)>& is_set) {
  u64 mask = 0;
  wave.for_active_lanes([&](int lane) { mask |= u64{is_set(lane)} << lane; });
  wave.write(destination, mask);
}

template <class T>
void add_type(Opcodes& table, const std::string& type) {
  for (const Condition& condition : kConditions) {
    const std::string suffix = condition.name + ("_" + type);
    const int outcomes = condition.outcomes;
    table["v_cmp_" + suffix] = [outcomes](Wave& wave, const Instruction& op) {
      write_mask(wave, op[0],
                 [&](int lane) { return holds(outcomes, wave.read<T>(op[1], lane), wave.read<T>(op[2], lane)); });
    };
    if constexpr (std::is_integral_v<T>) {
      using Immediate = std::conditional_t<std::is_signed_v<T>, i16, u16>;
      table["s_cmp_" + suffix] = [outcomes](Wave& wave, const Instruction& op) {
        wave.scc = holds(outcomes, wave.read<T>(op[0]), wave.read<T>(op[1]));
      };
      table["s_cmpk_" + suffix] = [outcomes](Wave& wave, const Instruction& op) {
        wave.scc = holds<T>(outcomes, wave.read<T>(op[0]), wave.read<Immediate>(op[1]));
      };
    }
  }
}

// After the two kinds of NaN, the classes run from negative infinity to positive infinity. No NaN counts as signalling.
template <class T>
int class_of(T value) {
  const f64 wide = value;
  const f64 smallest_normal = sizeof(T) == 2 ? 0x1p-14 : sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
  if (std::isnan(wide)) return 1;
  const int magnitude = wide == 0 ? 0 : std::isinf(wide) ? 3 : std::abs(wide) >= smallest_normal ? 2 : 1;
  return std::signbit(wide) ? 5 - magnitude : 6 + magnitude;
}

template <class T>
void compare_class(Wave& wave, const Instruction& op) {
  write_mask(wave, op[0],
             [&](int lane) { return (wave.read<u32>(op[2], lane) >> class_of(wave.read<T>(op[1], lane)) & 1) != 0; });
}

}  // namespace

void add_comparison_opcodes(Opcodes& table) {
  add_type<i16>(table, "i16");
  add_type<u16>(table, "u16");
  add_type<i32>(table, "i32");
  add_type<u32>(table, "u32");
  add_type<i64>(table, "i64");
  add_type<u64>(table, "u64");
  add_type<f16>(table, "f16");
  add_type<f32>(table, "f32");
  add_type<f64>(table, "f64");
  table["v_cmp_class_f16"] = compare_class<f16>;
  table["v_cmp_class_f32"] = compare_class<f32>;
  table["v_cmp_class_f64"] = compare_class<f64>;
}

}  // namespace gpu_model
