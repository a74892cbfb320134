#include <sys/resource.h>

#include <array>

#include "hipjit/base/library.h"
#include "hipjit/driver/gpu_api.h"
#include "hipjit/hipjit.h"
#include "tools/bench/harness.h"

namespace hipjit::bench {
namespace {

using Saxpy = void(float, const float*, float*, int);

Program saxpy_program(const Context& context) {
  return Jit(context.config()).program(Source::file(context.kernels + "/saxpy.hip"), {"-O3"});
}

__attribute__((noinline, optimize("O3"))) void plain_saxpy(float a, const float* x, float* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

void host(const Context& context) {
  constexpr int kCount = 16 << 20;
  const Device device = Device::open("host");
  const auto saxpy = saxpy_program(context).kernel<Saxpy>(device, "saxpy");
  const std::vector<float> x(kCount, 1);
  std::vector<float> y(kCount, 0);
  const auto run = [&](int blocks) { saxpy.launch({.grid = blocks, .block = 256}, 2, x.data(), y.data(), kCount); };
  run(1024);
  const long before = peak_kilobytes();
  const Medians medians = compare(9, repeated(1, [&] { run(kCount / 256); }),
                                  repeated(1, [&] { plain_saxpy(2, x.data(), y.data(), kCount); }));
  require(y.back() == 2 * 27, "every run adds to every element");
  report("host saxpy, 16M floats", "one thread's plain loop", medians, {Goal::kWithin, 10});
  run(1 << 20);
  note(cat("  peak memory grew by ", peak_kilobytes() - before, " KB from a grid of 1,024 blocks to one of 1,048,576"));
}

// Host time of a launch. The stream is drained between rounds, outside the clock.
void launch(const Context& context) {
  std::optional<Device> device;
  try {
    device = Device::open(Config{});
  } catch (const Error&) {
    return note("launch: SKIPPED, there is no GPU");
  }
  const bool amd = device->id().starts_with("hip");
  decltype(driver::GpuApi::launch) bare_launch = nullptr;
  Library(amd ? loaded_library("libamdhip64.so") : "libcuda.so.1")
      .bind(bare_launch, amd ? "hipModuleLaunchKernel" : "cuLaunchKernel");
  const Program program = saxpy_program(context);
  const auto saxpy = program.kernel<Saxpy>(*device, "saxpy");
  const Buffer<float> data(*device, std::vector<float>(256));
  const Stream stream(*device);
  float a = 1;
  float* pointer = data.data();
  int count = 256;
  const auto drained = [&](const Trial& trial) -> Trial {
    return [trial, &stream] {
      stream.synchronize();
      return trial();
    };
  };
  const Trial bare = drained(repeated(200, [&, function = saxpy.native(), queue = stream.native()] {
    std::array<void*, 4> arguments{&a, static_cast<void*>(&pointer), static_cast<void*>(&pointer), &count};
    if (bare_launch(function, 1, 1, 1, 256, 1, 1, 0, queue, arguments.data(), nullptr) != 0)
      require(false, "it launches");
  }));
  const LaunchConfig config{.grid = 1, .block = 256, .stream = stream};
  note("on " + device->name());
  report("launch", "the bare driver call",
         compare(1001, drained(repeated(200, [&] { saxpy.launch(config, a, pointer, pointer, count); })), bare),
         {Goal::kWithin, 1.03});
  report("ask the Program, and launch", "the bare driver call",
         compare(1001,
                 drained(repeated(
                     200, [&] { program.kernel<Saxpy>(*device, "saxpy").launch(config, a, pointer, pointer, count); })),
                 bare),
         {});
}

}  // namespace hipjit::bench
