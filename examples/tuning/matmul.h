// A tiled matrix product, and the tile sizes to choose from.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "hipjit/hipjit.h"

namespace tuning {

// c = a * b for row-major n-by-n matrices, where n is a multiple of 128. A block computes Rows by Columns elements,
// and each of its threads Patch by Patch.
inline constexpr const char* kSource = R"(
template <int Rows, int Columns, int Depth, int Patch>
__global__ void __launch_bounds__(Rows * Columns / (Patch * Patch)) matmul(const float* a, const float* b, float* c, int n) {
  constexpr int kThreads = Rows * Columns / (Patch * Patch), kDown = Rows / Patch, kAcross = Columns / Patch;
  __shared__ float tile_a[Depth][Rows + 1];
  __shared__ float tile_b[Depth][Columns];
  const int x = threadIdx.x % kAcross, y = threadIdx.x / kAcross;
  a += blockIdx.y * Rows * n;
  b += blockIdx.x * Columns;
  c += blockIdx.y * Rows * n + blockIdx.x * Columns;
  float sum[Patch][Patch] = {};
  for (int base = 0; base < n; base += Depth) {
    for (int i = threadIdx.x; i < Rows * Depth; i += kThreads) tile_a[i % Depth][i / Depth] = a[i / Depth * n + base + i % Depth];
    for (int i = threadIdx.x; i < Depth * Columns; i += kThreads) tile_b[i / Columns][i % Columns] = b[(base + i / Columns) * n + i % Columns];
    __syncthreads();
    for (int k = 0; k < Depth; ++k) {
      for (int i = 0; i < Patch; ++i) {
        for (int j = 0; j < Patch; ++j) sum[i][j] += tile_a[k][y + i * kDown] * tile_b[k][x + j * kAcross];
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < Patch; ++i) {
    for (int j = 0; j < Patch; ++j) c[(y + i * kDown) * n + x + j * kAcross] = sum[i][j];
  }
})";

struct Tiles {
  int rows, columns, depth, patch;

  static std::vector<hipjit::TuneAxis> space() {
    return {{"rows", {32, 64, 128}}, {"columns", {32, 64, 128}}, {"depth", {8, 16, 32}}, {"patch", {2, 4, 8}}};
  }
  static Tiles of(const hipjit::Choice& choice) {
    return {.rows = choice["rows"], .columns = choice["columns"], .depth = choice["depth"], .patch = choice["patch"]};
  }
  [[nodiscard]] int threads() const { return rows * columns / (patch * patch); }
  [[nodiscard]] bool fits_a_block() const { return threads() <= 1024; }
  [[nodiscard]] std::string kernel_name() const { return hipjit::instance("matmul", rows, columns, depth, patch); }
};

using Signature = void(const float*, const float*, float*, int);

// Each element of its product is exactly n / 2.
class Problem {
 public:
  Problem(const hipjit::Device& device, int n)
      : device_(device), n_(n), a_(device, size()), b_(device, size()), c_(device, size()) {
    a_.fill(2);
    b_.fill(0.25F);
  }

  void multiply(const hipjit::Kernel<Signature>& kernel, const Tiles& tiles, hipjit::StreamRef on = {}) const {
    kernel.launch({.grid = {n_ / tiles.columns, n_ / tiles.rows}, .block = tiles.threads(), .stream = on}, a_.data(),
                  b_.data(), c_.data(), n_);
  }

  // Looks at the last row.
  [[nodiscard]] bool check() const {
    const auto n = static_cast<std::size_t>(n_);
    return c_.slice(size() - n, n).download() == std::vector(n, static_cast<float>(n_) / 2);
  }

  // The first call on a model of device tries the candidates. Any later one, in any process, finds the choice stored.
  [[nodiscard]] Tiles tune(const hipjit::Program& program) const {
    const auto prepare = [&](const hipjit::Choice& choice) -> hipjit::Trial {
      const Tiles tiles = Tiles::of(choice);
      if (!tiles.fits_a_block()) return {};
      const auto kernel = program.kernel<Signature>(device_, tiles.kernel_name());
      return [this, kernel, tiles](const hipjit::Stream& on) { multiply(kernel, tiles, on); };
    };
    return Tiles::of(program.tune(device_, "matmul/" + std::to_string(n_), Tiles::space(), prepare,
                                  {.check = [this](const hipjit::Choice&) { return check(); }}));
  }

 private:
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(n_) * static_cast<std::size_t>(n_); }

  hipjit::Device device_;
  int n_;
  hipjit::Buffer<float> a_, b_, c_;
};

}  // namespace tuning
