// An application that ships a pack and never compiles. With no GPU: HIPJIT_DEVICE=host bazel run //examples:packed
#include <cstdio>
#include <memory>
#include <vector>

#include "hipjit/hipjit.h"

#if __has_include("tools/cpp/runfiles/runfiles.h")  // Bazel supplies it
#include "tools/cpp/runfiles/runfiles.h"

int main(int /*argc*/, char** argv) try {
  using bazel::tools::cpp::runfiles::Runfiles;
  const std::unique_ptr<Runfiles> runfiles(Runfiles::Create(argv[0]));
  if (!runfiles) throw std::runtime_error("cannot find the runfiles");

  const hipjit::Jit jit(
      {.cache_dir = "off", .packs = {runfiles->Rlocation("hipjit/examples/kernels_pack.pack")}, .no_compile = true});
  const hipjit::Device device = hipjit::Device::open();
  // The source's bytes and the options are the key, so they are those of the manifest.
  const auto source = hipjit::Source::file(runfiles->Rlocation("hipjit/examples/kernels/saxpy.hip"));
  const auto saxpy = jit.program(source, {"-O3"}).kernel<void(float, const float*, float*, int)>(device, "saxpy");

  const hipjit::Buffer<float> x(device, std::vector<float>{1, 2, 3});
  const hipjit::Buffer<float> y(device, std::vector<float>{10, 20, 30});
  saxpy.launch({.grid = 1, .block = 64}, 2.0F, x.data(), y.data(), 3);
  const std::vector<float> result = y.download();
  std::printf("%g %g %g, with %lu compiles\n", result[0], result[1], result[2], jit.counters().compiles);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
#endif
