// Floating-point arithmetic on vector registers. Where the hardware approximates, the model is as exact as the host.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/gpu_model/isa/opcodes.h"

namespace gpu_model {
namespace {

// The type in which the host computes with a T.
template <class T>
using Host = std::conditional_t<sizeof(T) == 8, f64, f32>;

template <class Integer>
Integer saturate(f64 value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? 0 : static_cast<Integer>(std::clamp<f64>(value, Limits::min(), Limits::max()));
}

// Of two zeros, the negative one is the smaller. A NaN loses to any number.
template <class T>
T minimum(T a, T b) {
  return a == b && std::signbit(b) ? b : std::fmin(a, b);
}
template <class T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}

template <class T>
void add_arithmetic(Opcodes& table, const std::string& type) {
  using H = Host<T>;
  table["v_add_" + type] = binary<T>(std::plus<>());
  table["v_sub_" + type] = binary<T>(std::minus<>());
  table["v_subrev_" + type] = binary<T>([](T a, T b) { return b - a; });
  table["v_mul_" + type] = binary<T>(std::multiplies<>());
  const auto fused = [](H a, H b, H c) { return static_cast<T>(std::fma(a, b, c)); };
  for (const char* name : {"v_fma_", "v_fmaak_", "v_fmamk_"}) table[name + type] = ternary<T>(fused);
  table["v_fmac_" + type] =
      per_lane<T(T, T, T)>([=](T c, T a, T b) { return fused(a, b, c); }, Sources::kFromDestination);
  const auto unfused = [](T a, T b, T c) { return static_cast<T>(a * b) + c; };
  for (const char* name : {"v_mad_", "v_madak_", "v_madmk_"}) table[name + type] = ternary<T>(unfused);
  table["v_mac_" + type] =
      per_lane<T(T, T, T)>([=](T c, T a, T b) { return unfused(a, b, c); }, Sources::kFromDestination);

  table["v_min_" + type] = binary<T>([](H a, H b) { return static_cast<T>(minimum(a, b)); });
  table["v_max_" + type] = binary<T>([](H a, H b) { return static_cast<T>(maximum(a, b)); });
  table["v_min3_" + type] = ternary<T>([](H a, H b, H c) { return static_cast<T>(minimum(minimum(a, b), c)); });
  table["v_max3_" + type] = ternary<T>([](H a, H b, H c) { return static_cast<T>(maximum(maximum(a, b), c)); });
  table["v_med3_" + type] =
      ternary<T>([](H a, H b, H c) { return static_cast<T>(maximum(minimum(a, b), minimum(maximum(a, b), c))); });
}

// A division is a sequence of steps. The last is given both operands, so the model divides there and nowhere else.
template <class T>
void add_division(Opcodes& table, const std::string& type) {
  table["v_div_scale_" + type] = per_lane<T(T)>(std::identity(), Sources::kAfterCarry);
  table["v_div_fmas_" + type] = unary<T>(std::identity());
  table["v_div_fixup_" + type] = ternary<T>([](T /*estimate*/, T divisor, T dividend) { return dividend / divisor; });
}

struct Function {
  const char* name;
  f64 (*apply)(f64);
};
constexpr f64 kTurn = 2 * std::numbers::pi;
constexpr auto kFunctions = std::to_array<Function>({
    {"rcp", [](f64 a) { return 1 / a; }},
    {"rcp_iflag", [](f64 a) { return 1 / a; }},
    {"sqrt", [](f64 a) { return std::sqrt(a); }},
    {"rsq", [](f64 a) { return 1 / std::sqrt(a); }},
    {"exp", [](f64 a) { return std::exp2(a); }},
    {"log", [](f64 a) { return std::log2(a); }},
    {"sin", [](f64 turns) { return std::sin(turns * kTurn); }},
    {"cos", [](f64 turns) { return std::cos(turns * kTurn); }},
    {"floor", [](f64 a) { return std::floor(a); }},
    {"ceil", [](f64 a) { return std::ceil(a); }},
    {"trunc", [](f64 a) { return std::trunc(a); }},
    {"rndne", [](f64 a) { return std::nearbyint(a); }},
    {"fract", [](f64 a) { return a - std::floor(a); }},
    {"frexp_mant",
     [](f64 a) {
       int exponent = 0;
       return std::frexp(a, &exponent);
     }},
});

template <class To, class From>
Handler conversion() {
  return per_lane<To(From)>([](From value) { return static_cast<To>(value); });
}

template <class T>
void add_real_type(Opcodes& table, const std::string& type) {
  add_arithmetic<T>(table, type);
  add_division<T>(table, type);
  for (const Function& each : kFunctions) {
    table["v_" + std::string(each.name) + "_" + type] =
        unary<T>([each](f64 a) { return static_cast<T>(each.apply(a)); });
  }
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  table["v_ldexp_" + type] = per_lane<T(T, Exponent)>([](f64 a, int b) { return static_cast<T>(std::ldexp(a, b)); });
  table["v_frexp_exp_i32_" + type] =
      per_lane<i32(T)>([](f64 a) { return a != 0 && std::isfinite(a) ? std::ilogb(a) + 1 : 0; });
  table["v_cvt_i32_" + type] = per_lane<i32(T)>(saturate<i32>);
  table["v_cvt_u32_" + type] = per_lane<u32(T)>(saturate<u32>);
  table["v_cvt_" + type + "_i32"] = conversion<T, i32>();
  table["v_cvt_" + type + "_u32"] = conversion<T, u32>();
}

// One 53-bit segment of 2/pi, for reducing the argument of a sine or cosine.
f64 segment_of_two_over_pi(f64 angle, u32 segment) {
  constexpr std::array<u64, 4> kBits{0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561};
  const int skipped = angle == 0 || !std::isfinite(angle) ? 0 : std::max(0, std::ilogb(angle) - 54);
  const int first = static_cast<int>(segment % 32) * 53 + skipped;
  if (first + 53 > 256) stop("the model has only 256 bits of 2/pi, too few for the angle ", angle);
  u64 bits = 0;
  for (int bit = first; bit < first + 53; ++bit) bits = bits << 1 | (kBits[bit / 64] >> (63 - bit % 64) & 1);
  return std::ldexp(static_cast<f64>(bits), -53 - first);
}

}  // namespace

void add_real_opcodes(Opcodes& table) {
  add_real_type<f16>(table, "f16");
  add_real_type<f32>(table, "f32");
  add_real_type<f64>(table, "f64");
  table["v_cvt_f32_f64"] = conversion<f32, f64>();
  table["v_cvt_f64_f32"] = conversion<f64, f32>();
  table["v_cvt_f16_f32"] = conversion<f16, f32>();
  table["v_cvt_f32_f16"] = conversion<f32, f16>();
  table["v_cvt_i16_f16"] = per_lane<i16(f16)>(saturate<i16>);
  table["v_cvt_u16_f16"] = per_lane<u16(f16)>(saturate<u16>);
  table["v_frexp_exp_i16_f16"] = table["v_frexp_exp_i32_f16"];
  table["v_cvt_f16_u16"] = conversion<f16, u16>();
  table["v_cvt_f16_i16"] = conversion<f16, i16>();
  for (const int byte : {0, 1, 2, 3}) {
    table["v_cvt_f32_ubyte" + std::to_string(byte)] =
        per_lane<f32(u32)>([byte](u32 bytes) { return static_cast<f32>(bytes >> 8 * byte & 0xff); });
  }
  table["v_trig_preop_f64"] = per_lane<f64(f64, u32)>(segment_of_two_over_pi);
}

}  // namespace gpu_model
