// Integer arithmetic on vector registers.
#include <algorithm>

#include "tests/gpu_model/isa/opcodes.h"

namespace gpu_model {
namespace {

i64 signed24(i32 value) { return bit_field(value, 0, 24); }
u64 unsigned24(u32 value) { return bit_field(value, 0, 24); }

template <class T>
void add_ordering(Opcodes& table, const std::string& type) {
  table["v_min_" + type] = binary<T>(std::ranges::min);
  table["v_max_" + type] = binary<T>(std::ranges::max);
  table["v_min3_" + type] = ternary<T>([](T a, T b, T c) { return std::min({a, b, c}); });
  table["v_max3_" + type] = ternary<T>([](T a, T b, T c) { return std::max({a, b, c}); });
  table["v_med3_" + type] = ternary<T>([](T a, T b, T c) { return std::clamp(c, std::min(a, b), std::max(a, b)); });
}

// The amount comes first.
template <class Unsigned>
void add_shifts(Opcodes& table) {
  using Signed = std::make_signed_t<Unsigned>;
  constexpr u32 kWidth = 8 * sizeof(Unsigned);
  const std::string width = std::to_string(kWidth);
  const auto right = [](u32 amount, auto bits) { return bits >> amount % kWidth; };
  table["v_lshlrev_b" + width] =
      per_lane<Unsigned(u32, Unsigned)>([](u32 amount, u64 bits) { return bits << amount % kWidth; });
  table["v_lshrrev_b" + width] = per_lane<Unsigned(u32, Unsigned)>(right);
  table["v_ashrrev_i" + width] = per_lane<Signed(u32, Signed)>(right);
}

// It wraps around, or with the modifier `clamp` saturates.
template <class T>
Handler sum(i64 (*exact)(i64, i64)) {
  return [exact](Wave& wave, const Instruction& op) {
    const bool saturates = op.has("clamp");
    wave.for_active_lanes([&](int lane) {
      const i64 result = exact(wave.read<T>(op[1], lane), wave.read<T>(op[2], lane));
      const i64 saturated = std::clamp<i64>(result, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
      wave.write(op[0], static_cast<T>(saturates ? saturated : result), lane);
    });
  };
}

template <class T>
void add_sums(Opcodes& table, const std::string& type) {
  table["v_add_" + type] = sum<T>([](i64 a, i64 b) { return a + b; });
  table["v_sub_" + type] = sum<T>([](i64 a, i64 b) { return a - b; });
  table["v_subrev_" + type] = sum<T>([](i64 a, i64 b) { return b - a; });
}

// The operands are the result, the mask of carries out, two sources, and perhaps the mask of carries in.
void sum_with_carry(const CarryOperation& operation, Wave& wave, const Instruction& op) {
  const u64 carries_in = operation.takes_carry ? wave.read<u64>(op[4]) : 0;
  u64 carries_out = 0;
  wave.for_active_lanes([&](int lane) {
    const u64 result =
        operation.apply(wave.read<u32>(op[2], lane), wave.read<u32>(op[3], lane), carries_in >> lane & 1);
    wave.write(op[0], static_cast<u32>(result), lane);
    if (result >> 32 != 0) carries_out |= u64{1} << lane;
  });
  wave.write(op[1], carries_out);
}

void add_products(Opcodes& table) {
  table["v_mul_lo_u16"] = binary<u16>(std::multiplies<u32>());
  table["v_mul_lo_u32"] = binary<u32>(std::multiplies<>());
  table["v_mul_hi_u32"] = binary<u32>([](u64 a, u64 b) { return a * b >> 32; });
  table["v_mul_hi_i32"] = binary<i32>([](i64 a, i64 b) { return a * b >> 32; });
  table["v_mul_u32_u24"] = binary<u32>([](u32 a, u32 b) { return unsigned24(a) * unsigned24(b); });
  table["v_mul_i32_i24"] = binary<i32>([](i32 a, i32 b) { return signed24(a) * signed24(b); });
  table["v_mul_hi_u32_u24"] = binary<u32>([](u32 a, u32 b) { return unsigned24(a) * unsigned24(b) >> 32; });
  table["v_mul_hi_i32_i24"] = binary<i32>([](i32 a, i32 b) { return signed24(a) * signed24(b) >> 32; });
  table["v_mad_legacy_u16"] = ternary<u16>([](u32 a, u32 b, u32 c) { return a * b + c; });
  table["v_mad_u32_u24"] = ternary<u32>([](u32 a, u32 b, u32 c) { return unsigned24(a) * unsigned24(b) + c; });
  table["v_mad_i32_i24"] = ternary<i32>([](i32 a, i32 b, i32 c) { return signed24(a) * signed24(b) + c; });
  // The compiler never reads the carries of these two.
  const auto multiply_add = [](u64 a, u64 b, u64 c) { return a * b + c; };
  table["v_mad_u64_u32"] = per_lane<u64(u32, u32, u64)>(multiply_add, Sources::kAfterCarry);
  table["v_mad_i64_i32"] = per_lane<u64(i32, i32, u64)>(multiply_add, Sources::kAfterCarry);
}

// Each byte of `selectors` picks one of the eight bytes, the sign of one of their halves, or a constant.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const u32 selector = selectors >> shift & 0xff;
    u32 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8) byte = bytes >> 8 * selector & 0xff;
    if (selector >= 8 && selector < 12) byte = (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff;
    result |= byte << shift;
  }
  return result;
}

void add_bit_operations(Opcodes& table) {
  for (const auto& [name, apply] : kBitwiseOperations) table["v_" + std::string(name) + "_b32"] = binary<u32>(apply);
  table["v_not_b32"] = unary<u32>(std::bit_not<>());
  table["v_bfrev_b32"] = unary<u32>(reverse_bits<u32>);
  table["v_ffbh_u32"] = unary<u32>([](u32 a) { return leading_zeros(a); });
  table["v_ffbh_i32"] = unary<i32>([](i32 a) { return leading_zeros(static_cast<u32>(a < 0 ? ~a : a)); });
  table["v_ffbl_b32"] = unary<u32>([](u32 a) { return lowest_set_bit(a); });
  table["v_bcnt_u32_b32"] = binary<u32>([](u32 a, u32 b) { return std::popcount(a) + b; });
  table["v_and_or_b32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return (a & b) | c; });
  table["v_or3_b32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return a | b | c; });
  table["v_lshl_or_b32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return a << b % 32 | c; });
  table["v_bfi_b32"] = ternary<u32>([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  const auto extract = [](auto bits, u32 first, u32 count) { return bit_field(bits, first, count % 32); };
  table["v_bfe_u32"] = ternary<u32>(extract);
  table["v_bfe_i32"] = ternary<i32>(extract);
  table["v_alignbit_b32"] = ternary<u32>([](u64 high, u32 low, u32 by) { return (high << 32 | low) >> by % 32; });
  table["v_perm_b32"] = ternary<u32>(permute_bytes);
}

}  // namespace

void add_integer_opcodes(Opcodes& table) {
  for (const char* name : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    table[name] = unary<u32>(std::identity());
  }
  table["v_mov_b64"] = unary<u64>(std::identity());
  add_ordering<i16>(table, "i16");
  add_ordering<u16>(table, "u16");
  add_ordering<i32>(table, "i32");
  add_ordering<u32>(table, "u32");
  add_shifts<u16>(table);
  add_shifts<u32>(table);
  add_shifts<u64>(table);
  add_sums<u16>(table, "u16");
  add_sums<u32>(table, "u32");
  for (const CarryOperation& each : kCarryOperations) {
    table["v_" + std::string(each.name) + "_co_u32"] = std::bind_front(sum_with_carry, each);
  }
  table["v_add3_u32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return a + b + c; });
  table["v_sad_u32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return std::max(a, b) - std::min(a, b) + c; });
  table["v_xad_u32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  table["v_add_lshl_u32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return (a + b) << c % 32; });
  table["v_lshl_add_u32"] = ternary<u32>([](u32 a, u32 b, u32 c) { return (a << b % 32) + c; });
  table["v_lshl_add_u64"] = per_lane<u64(u64, u32, u64)>([](u64 a, u32 b, u64 c) { return (a << b % 8) + c; });
  add_products(table);
  add_bit_operations(table);
}

}  // namespace gpu_model
