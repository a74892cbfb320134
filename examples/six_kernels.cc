#include "examples/six_kernels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace examples {
namespace {

using hipjit::Buffer;
using hipjit::Device;
using hipjit::Program;
using std::size_t;

template <class T>
std::vector<T> random_values(size_t count, double scale = 1) {
  std::mt19937 random(static_cast<unsigned>(count));
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(std::uniform_real_distribution(0.1, scale)(random));
  return values;
}

template <class T>
double largest_error(const Buffer<T>& buffer, const std::vector<double>& reference) {
  const std::vector<T> results = buffer.download();
  double largest = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const double error =
        std::abs(static_cast<double>(results[i]) - reference[i]) / std::max(std::abs(reference[i]), 1e-30);
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

double saxpy(const Program& program, const Device& device) {
  constexpr int kCount = 100'003;
  const auto x = random_values<float>(kCount);
  const auto y = random_values<float>(kCount, 5);
  const Buffer<float> device_x(device, x);
  const Buffer<float> device_y(device, y);
  const hipjit::Stream stream(device);
  program.kernel<void(float, const float*, float*, int)>(device, "saxpy")
      .launch({.grid = (kCount + 255) / 256, .block = 256, .stream = stream}, 2.5F, device_x.data(), device_y.data(),
              kCount);
  stream.synchronize();
  std::vector<double> reference(kCount);
  for (size_t i = 0; i < kCount; ++i) reference[i] = 2.5 * x[i] + y[i];
  return largest_error(device_y, reference);
}

double histogram(const Program& program, const Device& device) {
  const auto bytes = random_values<unsigned char>(200'001, 256);
  const Buffer<unsigned char> data(device, bytes);
  const Buffer<unsigned> bins(device, std::vector<unsigned>(256));
  program.kernel<void(const unsigned char*, unsigned long long, unsigned*)>(device, "histogram")
      .launch({.grid = 12, .block = 128}, data.data(), bytes.size(), bins.data());
  std::vector<double> reference(256);
  for (const unsigned char byte : bytes) ++reference[byte];
  return largest_error(bins, reference);
}

struct Grid {
  char periodic;
  double weight;
  int nx, ny, nz;
};

double stencil(const Program& program, const Device& device) {
  const Grid grid{1, 0.1, 19, 10, 7};
  const auto field = random_values<double>(size_t{19} * 10 * 7);
  const Buffer<double> in(device, field);
  const Buffer<double> out(device, field.size());
  program.kernel<void(Grid, const double*, double*)>(device, "stencil")
      .launch({.grid = {3, 3, 4}, .block = {8, 4, 2}}, grid, in.data(), out.data());
  const auto at = [&](int x, int y, int z) {
    const int index = ((z + grid.nz) % grid.nz * grid.ny + (y + grid.ny) % grid.ny) * grid.nx + (x + grid.nx) % grid.nx;
    return field[static_cast<size_t>(index)];
  };
  std::vector<double> reference;
  for (int i = 0; i < static_cast<int>(field.size()); ++i) {
    const int x = i % grid.nx, y = i / grid.nx % grid.ny, z = i / grid.nx / grid.ny;
    const double around =
        at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1);
    reference.push_back(at(x, y, z) + grid.weight * (around - 6 * at(x, y, z)));
  }
  return largest_error(out, reference);
}

double softmax(const Program& program, const Device& device) {
  constexpr size_t kRows = 9, kColumns = 700;
  const auto values = random_values<float>(kRows * kColumns, 8);
  const Buffer<float> in(device, values);
  const Buffer<float> out(device, values.size());
  program.kernel<void(const float*, float*, int)>(device, "softmax")
      .launch({.grid = kRows, .block = 256, .shared_bytes = 256 * sizeof(float)}, in.data(), out.data(), kColumns);
  std::vector<double> reference(values.size());
  std::vector<double> sums(kRows);
  for (size_t i = 0; i < values.size(); ++i) sums[i / kColumns] += reference[i] = std::exp(double{values[i]});
  for (size_t i = 0; i < values.size(); ++i) reference[i] /= sums[i / kColumns];
  return largest_error(out, reference);
}

double matmul(const Program& program, const Device& device) {
  constexpr size_t kSize = 70;
  const auto a = random_values<float>(kSize * kSize);
  const auto b = random_values<float>(kSize * kSize, 3);
  const Buffer<float> device_a(device, a);
  const Buffer<float> device_b(device, b);
  const Buffer<float> product(device, a.size());
  program.kernel<void(const float*, const float*, float*, int)>(device, "matmul")
      .launch({.grid = {5, 5}, .block = {16, 16}}, device_a.data(), device_b.data(), product.data(), kSize);
  std::vector<double> reference(a.size());
  for (size_t i = 0; i < reference.size(); ++i) {
    for (size_t k = 0; k < kSize; ++k) reference[i] += double{a[i / kSize * kSize + k]} * b[k * kSize + i % kSize];
  }
  return largest_error(product, reference);
}

double reduce(const Program& program, const Device& device) {
  constexpr int kCount = 50'000, kBlock = 256;
  constexpr size_t kBlocks = 8;
  const auto values = random_values<float>(kCount);
  const Buffer<float> in(device, values);
  const Buffer<float> partial(device, kBlocks);
  program.kernel<void(const float*, float*, int)>(device, hipjit::instance("reduce", hipjit::type<float>, kBlock))
      .launch({.grid = kBlocks, .block = kBlock}, in.data(), partial.data(), kCount);
  std::vector<double> reference(kBlocks);
  for (size_t i = 0; i < kCount; ++i) reference[i / kBlock % kBlocks] += values[i];
  return largest_error(partial, reference);
}

}  // namespace

std::vector<Example> six_kernels(const std::string& folder) {
  const std::string include = "-I" + folder + "/include";
  return {{folder + "/saxpy.hip", "saxpy", {"-O3"}, saxpy},
          {folder + "/histogram.hip", "histogram", {"-O3"}, histogram},
          {folder + "/stencil.hip", "stencil", {"-O3"}, stencil},
          {folder + "/softmax.hip", "softmax", {"-O3", include}, softmax},
          {folder + "/matmul.hip", "matmul", {"-O3", "-DTILE=16"}, matmul},
          {folder + "/reduce.hip", "reduce<float, 256>", {"-O3", include}, reduce}};
}

}  // namespace examples
