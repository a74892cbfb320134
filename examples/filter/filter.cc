// Convolves a grey image with weights that are compiled into the kernel.
#include <hipjit/hipjit.h>

#include <charconv>
#include <cmath>
#include <fstream>
#include <iostream>
#include <limits>

namespace {

struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;
};

Image read_pgm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto next_number = [&] {
    while ((file >> std::ws).peek() == '#') file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    int number = 0;
    return file >> number ? number : 0;
  };
  const bool is_pgm = file.get() == 'P' && file.get() == '5';
  Image image{next_number(), next_number(), {}};
  if (!is_pgm || next_number() != 255 || std::min(image.width, image.height) < 1 ||
      std::max(image.width, image.height) > 32768) {
    throw std::runtime_error(path + " is no binary PGM image of 8 bits, at most 32768 pixels a side");
  }
  image.pixels.resize(static_cast<std::size_t>(image.width) * static_cast<std::size_t>(image.height));
  if (!file.ignore().read(reinterpret_cast<char*>(image.pixels.data()), std::ssize(image.pixels))) {
    throw std::runtime_error(path + " is cut short");
  }
  return image;
}

void write_pgm(const std::string& path, const Image& image) {
  std::ofstream file(path, std::ios::binary);
  file << "P5\n" << image.width << ' ' << image.height << "\n255\n";
  if (!file.write(reinterpret_cast<const char*>(image.pixels.data()), std::ssize(image.pixels)).flush()) {
    throw std::runtime_error("cannot write " + path);
  }
}

std::string kernel_for(std::span<char*> weights) {
  const auto side = std::lround(std::sqrt(weights.size()));
  if (side % 2 == 0 || side * side != std::ssize(weights)) throw std::runtime_error("give 1, 9, 25, ... weights");
  std::string sum = "0.0f";
  long index = 0;
  for (const std::string_view text : weights) {
    float weight = 0;
    if (const auto [end, error] = std::from_chars(text.begin(), text.end(), weight);
        error != std::errc() || end != text.end()) {
      throw std::runtime_error(std::string(text) + " is no weight");
    }
    if (weight != 0) {
      sum += " + " + hipjit::literal(weight) + " * at(" + hipjit::literal(index % side - side / 2) + ", " +
             hipjit::literal(index / side - side / 2) + ")";
    }
    ++index;
  }
  return R"(__global__ void filter(const unsigned char* in, unsigned char* out, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const auto at = [&](int dx, int dy) { return in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)]; };
    out[y * width + x] = fminf(fmaxf(rintf()" +
         sum + "), 0), 255);\n}";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: filter IN.pgm OUT.pgm WEIGHT...");
  Image image = read_pgm(argv[1]);
  const hipjit::Device device = hipjit::Device::open();
  const auto filter = hipjit::Jit()
                          .program(hipjit::Source::text(kernel_for({argv + 3, argv + argc}), "filter.hip"), {"-O3"})
                          .kernel<void(const std::uint8_t*, std::uint8_t*, int, int)>(device, "filter");

  const hipjit::Buffer<std::uint8_t> in(device, image.pixels);
  const hipjit::Buffer<std::uint8_t> out(device, in.size());
  const hipjit::Dim3 block{16, 16};
  filter.launch({.grid = hipjit::grid_for({image.width, image.height}, block), .block = block}, in.data(), out.data(),
                image.width, image.height);
  out.download(image.pixels);
  write_pgm(argv[2], image);
} catch (const std::exception& error) {
  std::cerr << "filter: " << error.what() << '\n';
  return 1;
}
