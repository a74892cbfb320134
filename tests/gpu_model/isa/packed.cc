// Instructions on two values at once. Modifiers say which half of each source feeds each half of the result.
#include <cmath>

#include "tests/gpu_model/isa/opcodes.h"

namespace gpu_model {
namespace {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, u32, u16>;

template <class T>
T read_half(const Wave& wave, const Operand& source, int lane, int half) {
  if (source.kind == Operand::Kind::kReal) return static_cast<T>(half == 0 ? source.real : 0);
  return std::bit_cast<T>(static_cast<BitsOf<T>>(wave.read<u64>(source, lane) >> 8 * sizeof(T) * half));
}

template <class T>
Handler packed(T (*function)(T, T, T)) {
  return [function](Wave& wave, const Instruction& op) {
    const auto compute = [&](int lane, const char* selector, int by_default, const char* negation) {
      std::array<T, 3> sources{};
      for (std::size_t i = 0; i + 1 < op.operands.size(); ++i) {
        sources[i] = read_half<T>(wave, op[i + 1], lane, op.element(selector, i, by_default));
        if (op.element(negation, i) != 0) sources[i] = -sources[i];
      }
      return u64{std::bit_cast<BitsOf<T>>(scale_and_clamp(function(sources[0], sources[1], sources[2]), op))};
    };
    wave.for_active_lanes([&](int lane) {
      const u64 low = compute(lane, "op_sel", 0, "neg_lo");
      const u64 high = compute(lane, "op_sel_hi", 1, "neg_hi");
      wave.write(op[0], low | high << 8 * sizeof(T), lane);
    });
  };
}

template <class T>
void add_packed_type(Opcodes& table, const std::string& type) {
  table["v_pk_add_" + type] = packed<T>([](T a, T b, T) -> T { return a + b; });
  table["v_pk_mul_" + type] = packed<T>([](T a, T b, T) -> T { return a * b; });
  table["v_pk_min_" + type] = packed<T>([](T a, T b, T) { return static_cast<T>(std::fmin(f32{a}, f32{b})); });
  table["v_pk_max_" + type] = packed<T>([](T a, T b, T) { return static_cast<T>(std::fmax(f32{a}, f32{b})); });
  table["v_pk_fma_" + type] = packed<T>([](T a, T b, T c) { return static_cast<T>(std::fma(f32{a}, f32{b}, f32{c})); });
}

// Takes the lower half from its first source, and the upper half from its second.
void move_pair(Wave& wave, const Instruction& op) {
  wave.for_active_lanes([&](int lane) {
    const auto bits = [&](std::size_t i) {
      return u64{std::bit_cast<u32>(read_half<f32>(wave, op[i + 1], lane, op.element("op_sel", i)))};
    };
    wave.write(op[0], bits(0) | bits(1) << 32, lane);
  });
}

// A multiply-add in single precision. `op_sel_hi` marks the sources that are halves.
f32 mixed_fma(const Wave& wave, const Instruction& op, int lane) {
  std::array<f32, 3> sources{};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    Operand source = op[i + 1];
    if (op.element("op_sel_hi", i) == 0) {
      sources[i] = wave.read<f32>(source, lane);
      continue;
    }
    source.part_bits = 16;
    source.part_shift = 16 * op.element("op_sel", i);
    sources[i] = static_cast<float>(wave.read<f16>(source, lane));
  }
  return scale_and_clamp(std::fma(sources[0], sources[1], sources[2]), op);
}

}  // namespace

void add_packed_opcodes(Opcodes& table) {
  add_packed_type<f16>(table, "f16");
  add_packed_type<f32>(table, "f32");
  table["v_pk_mov_b32"] = move_pair;
  table["v_pack_b32_f16"] = per_lane<u32(u16, u16)>([](u32 low, u32 high) { return low | high << 16; });
  table["v_fma_mix_f32"] = [](Wave& wave, const Instruction& op) {
    wave.for_active_lanes([&](int lane) { wave.write(op[0], mixed_fma(wave, op, lane), lane); });
  };
  for (const int shift : {0, 16}) {
    table[shift == 0 ? "v_fma_mixlo_f16" : "v_fma_mixhi_f16"] = [shift](Wave& wave, const Instruction& op) {
      Operand half = op[0];
      half.part_bits = 16;
      half.part_shift = shift;
      half.keeps_rest = true;
      wave.for_active_lanes([&](int lane) { wave.write(half, static_cast<f16>(mixed_fma(wave, op, lane)), lane); });
    };
  }
}

}  // namespace gpu_model
