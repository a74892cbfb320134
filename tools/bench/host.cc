// The host backend beside PoCL, on the same cores and the same text of three kernels.
#include <sys/resource.h>

#include "hipjit/base/file.h"
#include "hipjit/base/text.h"
#include "hipjit/hipjit.h"
#include "tools/bench/harness.h"
#include "tools/bench/opencl.h"

namespace hipjit::bench {
namespace {

constexpr const char* kAsHip = R"(
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
)";
constexpr const char* kAsOpenCl = R"(
#define KERNEL kernel void
#define GLOBAL global
#define GLOBAL_X get_global_id(0)
#define THREAD_X get_local_id(0)
#define THREAD_Y get_local_id(1)
#define BLOCK_X get_group_id(0)
#define BLOCK_Y get_group_id(1)
#define __shared__ local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
)";
constexpr const char* kThreeKernels = R"(
KERNEL saxpy(GLOBAL const float* x, GLOBAL const float* y, GLOBAL float* out, int n) {
  const int i = GLOBAL_X;
  if (i < n) out[i] = 2 * x[i] + y[i];
}
KERNEL reduction(GLOBAL const float* x, GLOBAL const float* unused, GLOBAL float* out, int n) {
  __shared__ float sums[256];
  const int i = GLOBAL_X, t = THREAD_X;
  sums[t] = i < n ? x[i] : 0;
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) sums[t] += sums[t + step];
    __syncthreads();
  }
  if (t == 0) out[BLOCK_X] = sums[0];
}
KERNEL product(GLOBAL const float* a, GLOBAL const float* b, GLOBAL float* out, int n) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  const int x = THREAD_X, y = THREAD_Y, row = BLOCK_Y * 16 + y, column = BLOCK_X * 16 + x;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    a_tile[y][x] = a[row * n + base + x];
    b_tile[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
}
)";
constexpr const char* kWithShuffle = "KERNEL shuffle(float* p) { p[threadIdx.x] = __shfl_down(p[threadIdx.x], 1); }\n";

using Signature = void(const float*, const float*, float*, int);

struct Case {
  const char* kernel;
  int n;
  OpenCl::Size threads;
  OpenCl::Size block;

  [[nodiscard]] std::size_t elements() const { return threads[0] * threads[1]; }
  [[nodiscard]] LaunchConfig launch() const {
    return {.grid = {threads[0] / block[0], threads[1] / block[1]}, .block = {block[0], block[1]}};
  }
};
constexpr std::array kCases{Case{"saxpy", 16 << 20, {16 << 20, 1}, {256, 1}},
                            Case{"reduction", 4 << 20, {4 << 20, 1}, {256, 1}},
                            Case{"product", 512, {512, 512}, {16, 16}}};

// Small whole numbers, whose sums are exact in any order.
std::vector<float> inputs_for(const Case& each) {
  std::vector<float> values(each.elements());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 7 % 5);
  return values;
}

Kernel<Signature> host_kernel(const Config& config, const std::string& more, const char* name) {
  return Jit(config)
      .program(Source::text(cat(kAsHip, kThreeKernels, more)))
      .kernel<Signature>(Device::open("host"), name);
}

Medians measure_case(const Context& context, OpenCl& opencl, const Case& each) {
  const Device device = Device::open("host");
  const std::vector<float> inputs = inputs_for(each);
  const std::vector<float> zeros(inputs.size());
  const Buffer<float> x(device, inputs);
  const Buffer<float> y(device, inputs);
  const Buffer<float> out(device, zeros);
  const auto trial_of = [&](const Kernel<Signature>& kernel) {
    return repeated(1, [&, kernel] { kernel.launch(each.launch(), x.data(), y.data(), out.data(), each.n); });
  };
  OpenCl::Handle their_out = opencl.buffer(zeros);
  OpenCl::Handle theirs = opencl.kernel(each.kernel, opencl.buffer(inputs), opencl.buffer(inputs), their_out, each.n);
  const Trial baseline = repeated(1, [&] { opencl.run(theirs, each.threads, each.block); });
  baseline();  // it compiles for the block's size

  const Trial plain = trial_of(host_kernel(context.config(), "", each.kernel));
  const Medians medians = compare(15, plain, baseline);
  require(out.download() == opencl.download(their_out, inputs.size()), "both give the same result");
  report(cat("host ", each.kernel), "PoCL", medians, {Goal::kWithin, 1.25});
  report("  with a shuffle in another kernel", "without",
         compare(5, trial_of(host_kernel(context.config(), kWithShuffle, each.kernel)), plain), {});
  Config checking = context.config();
  checking.check_kernels = true;
  report("  checked", "unchecked", compare(3, trial_of(host_kernel(checking, "", each.kernel)), plain), {});
  return medians;
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void note_memory_and_miss(const Context& context) {
  const auto kernel = host_kernel(context.config(), "", "saxpy");
  const auto run = [&](int blocks) { kernel.launch({.grid = blocks, .block = 256}, nullptr, nullptr, nullptr, 0); };
  run(1024);
  const long before = peak_kilobytes();
  run(1 << 20);
  note(cat("peak memory grew by ", peak_kilobytes() - before, " KB from a grid of 1,024 blocks to one of 1,048,576"));
  const Jit jit(context.config());
  int edit = 0;
  const double miss =
      median_of(9, repeated(1, [&] {
                  std::ignore = jit.program(Source::file(context.kernels + "/saxpy.hip"), {cat("-DEDIT=", ++edit)})
                                    .compile(Device::open("host").target());
                }));
  note(cat("a miss of saxpy.hip takes ", static_cast<int>(miss * 1000), " ms"));
}

}  // namespace

void host(const Context& context) {
  note_memory_and_miss(context);
  const std::string library = environment_variable("HIPJIT_BENCH_OPENCL");
  if (library.empty())
    return note("host: the comparison is skipped, since HIPJIT_BENCH_OPENCL names no OpenCL library");
  OpenCl opencl(library, cat(kAsOpenCl, kThreeKernels));
  std::vector<Medians> all;
  all.reserve(kCases.size());
  for (const Case& each : kCases) all.push_back(measure_case(context, opencl, each));
  report("host, the three together", "PoCL", geometric_mean(all), {Goal::kFaster, 1});
}

}  // namespace hipjit::bench
