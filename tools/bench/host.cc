#include <sys/resource.h>

#include "hipjit/base/text.h"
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

}  // namespace hipjit::bench
