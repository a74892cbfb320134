// Config::check_kernels: each planted bug is found and named, and what is right raises no alarm.
#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

class CheckedKernels : public Backend {
 protected:
  void SetUp() override {
    config.check_kernels = true;
    Backend::SetUp();
  }

  // One kernel for each body, so that one compile serves all. The first line of body N is line 100 * (N + 1).
  Program program_of(const Strings& bodies) {
    std::string text =
        "__device__ int table[8];\nstruct Pair { int* p; int n; };\n__device__ void put(int* p, int i) { p[i] = i; }\n";
    for (std::size_t i = 0; i < bodies.size(); ++i) {
      text += cat("extern \"C\" __global__ void k", i,
                  "(const int* in, int* out) { const int t = threadIdx.x; __shared__ int s[128]; extern __shared__ int "
                  "d[];\n#line ",
                  100 * (i + 1), "\n", bodies[i], "\n}\n");
    }
    return program(text);
  }

  // Two blocks of 128 threads, with 512 bytes of dynamic shared memory and two Buffers of 256 ints.
  void launch(const Program& kernels, std::size_t index) {
    const Buffer<int> in(device(), each(256, [](int i) { return i; }));
    const Buffer<int> out(device(), std::vector<int>(256));
    kernels.kernel<void(const int*, int*)>(device(), cat("k", index))
        .launch({.grid = 2, .block = 128, .shared_bytes = 512}, in.data(), out.data());
  }

  void expect_bugs_found();
  void expect_no_alarm();
};
INSTANTIATE_TEST_SUITE_P(On, CheckedKernels, testing::Values("host", "host-wave64"),
                         [](auto& info) { return replace_all(info.param, "-", "_"); });

struct Bug {
  std::string body;
  Strings words;  // of the message; "@N" stands for the Nth line of the body, from 0
};

const std::vector<Bug> kBugs{
    {"s[t] = t;\nout[t] = s[127 - t];",
     {"a race", "shared variable s", "@0", "@1", "thread (64, 0, 0)", "thread (63, 0, 0)"}},
    {"if (t == 0) s[0] = 7;\nout[t] = s[0];",
     {"a race", "thread (1, 0, 0) at @1 reads", "thread (0, 0, 0) writes at @0"}},
    {"if (t == 127) s[0] = 7;\nout[t] = s[0];", {"a race", "thread (127, 0, 0) at @0 writes"}},
    {"for (int i = 0; i < 2; ++i) {\ns[t] = 1;\n__syncthreads();\nout[t] += s[127 - t];\n}", {"a race", "@1", "@3"}},
    {"s[t] = in[t];\n__syncthreads();\nfor (int n = 64; n > 0; n /= 2) if (t < n) s[t] += s[t + n];", {"a race", "@2"}},
    {"if (t < 4) s[t] = 0;\n__syncthreads();\ns[t % 4] += 1;", {"a race", "@2"}},
    {"s[0] = t;", {"a race", "writes", "@0"}},
    {"s[t] = 0;\natomicAdd(&s[(t + 1) % 128], 1);", {"a race", "atomically changes", "@0", "@1"}},
    {"s[t] = 0;\n__syncthreads();\natomicAdd(&s[0], 1);\nout[t] = s[0];", {"a race", "@2", "@3"}},
    {"s[t] = t;\n__syncwarp();\nout[t] = s[t ^ 64];", {"a race", "@0", "@2"}},
    {"s[t] = t;\n__syncwarp(t % warpSize < 16 ? 0xffffULL : ~0xffffULL);\nout[t] = s[t ^ 16];",
     {"a race", "or __syncwarp()"}},
    {"d[t] = t;\nout[t] = d[t ^ 1];", {"a race", "the dynamic shared memory"}},
    {"char* c = (char*)s;\nc[t] = 1;\nout[t] = s[t / 4];", {"a race", "byte 1 of the shared variable s"}},
    {"out[blockIdx.x * 128 + t + 1] = 1;",
     {"out of bounds", "block (1, 0, 0)",
      "thread (127, 0, 0) at @0 writes bytes 1024 to 1027 of argument 2, a Buffer of 1024 bytes"}},
    {"out[t] = in[t - 1];", {"out of bounds", "reads bytes -4 to -1 of argument 1"}},
    {"out[t] = in[t * 100000000LL];", {"out of bounds", "thread (1, 0, 0) at @0 reads"}},
    {"if (t == 0) ((int4*)(out + 254))[0] = make_int4(1, 2, 3, 4);", {"out of bounds", "argument 2"}},
    {"if (t == 0) memset(out, 0, 1025);", {"out of bounds", "@0", "bytes 0 to 1024 of argument 2"}},
    {"atomicAdd(out + 2 * t + 2, 1);", {"out of bounds", "@0", "argument 2"}},
    {"*(int*)(size_t)in[0] = 1;", {"null pointer", "@0"}},
    {"s[t + 1] = 1;", {"out of bounds", "thread (127, 0, 0) at @0", "index 128", "[128]"}},
    {"put(s, t + 1);", {"out of bounds", "source.hip:4", "bytes 512 to 515 of the shared variable s (512 bytes)"}},
    {"put(s, t - 1);", {"out of bounds", "bytes -4 to -1 of the shared variable s"}},
    {"d[t + 1] = 1;", {"out of bounds", "@0", "the dynamic shared memory (512 bytes)"}},
    {"__shared__ int tile[8][16];\ntile[t % 8][t / 8 + 1] = 1;", {"out of bounds", "@1", "index 16"}},
    {"int own[4] = {};\nout[t] = own[t - 1];", {"out of bounds", "@1", "index -1"}},
    {"out[t] = table[t];", {"out of bounds", "index 8"}},
    {"if (t < 100) s[t] = 1;\n__syncthreads();\nout[t] = s[t];",
     {"uninitialized", "thread (100, 0, 0) at @2", "bytes 400 to 403"}},
    {"atomicAdd(&s[0], 1);", {"uninitialized", "@0"}},
    {"if (blockIdx.x == 0) d[t] = 1;\nout[t] = d[t];", {"uninitialized", "block (1, 0, 0)"}},
    {"if (t < 64) {\n__syncthreads();\n}", {"only some threads", "thread (0, 0, 0) waits at @1", "thread (64, 0, 0)"}},
    {"if (t < 64) {\n__syncthreads();\n} else {\n__syncthreads();\n}", {"only some threads", "@1", "@3"}},
    {"for (int i = t; i < 200; i += 128) {\n__syncthreads();\n}", {"only some threads", "@1", "thread (72, 0, 0)"}},
};

const Strings kRight{
    "s[t] = t; __syncthreads(); out[t] = s[127 - t];",
    "s[t] = t; __syncwarp(); out[t] = s[t ^ 31];",
    "s[t] = t; __syncwarp(t % warpSize < 16 ? 0xffffULL : ~0xffffULL); out[t] = s[t ^ 15];",
    "if (t == 0) s[0] = 0; __syncthreads(); atomicAdd(s, 1); atomicMax(s, t); __syncthreads(); out[t] = s[0];",
    "s[0] = 1; out[t] = s[0];",
    "if (t == 0) s[0] = 0; __syncthreads(); for (int a = s[0], b; (b = atomicCAS(s, a, a + t)) != a;) a = b;",
    "if (t < 2) s[t] = 0; __syncthreads(); while (atomicCAS(s, 0, 1) != 0) {} s[1] += t; atomicExch(s, 0);",
    "((short*)d)[t] = short(t); ((char*)s)[t] = 1; __syncthreads(); out[t] = d[t / 2] + s[t / 4];",
    "if (t >= 64) return; s[t] = t; __syncthreads(); out[t] = s[63 - t];",
    "float* f = (float*)s; if (t < 64) sincosf(t, f + t, f + 64 + t); __syncthreads(); out[t] = f[t];",
    "__shared__ Pair pair; if (t == 0) pair.p = out; __syncthreads(); const Pair own = pair; own.p[t] = t;",
    "int own[4] = {1, 2, 3, 4}; put(own, t % 4); put(table, t % 8); out[t] = own[t % 4];",
    "s[t] = t; const int count = __syncthreads_count(t); out[t] = count + s[0];",
    "int* own = (int*)((size_t)out + 4 * t); *own = (in + 256)[-1 - t];",
};

void CheckedKernels::expect_bugs_found() {
  Strings bodies;
  for (const Bug& bug : kBugs) bodies.push_back(bug.body);
  const Program kernels = program_of(bodies);
  for (std::size_t i = 0; i < kBugs.size(); ++i) {
    SCOPED_TRACE(kBugs[i].body);
    const std::string message = FAILURE(kDriver, launch(kernels, i));
    EXPECT_THAT(message, HasSubstr(cat("kernel k", i, " ")));
    for (std::string word : kBugs[i].words) {
      for (std::size_t line = 0; line < 4; ++line)
        word = replace_all(word, cat("@", line), cat("source.hip:", 100 * (i + 1) + line));
      EXPECT_THAT(message, HasSubstr(word));
    }
  }
}

void CheckedKernels::expect_no_alarm() {
  const Program kernels = program_of(kRight);
  for (std::size_t i = 0; i < kRight.size(); ++i) EXPECT_NO_THROW(launch(kernels, i)) << kRight[i];
}

TEST_P(CheckedKernels, FindsPlantedBugs) { expect_bugs_found(); }
TEST_P(CheckedKernels, AcceptsRightKernels) { expect_no_alarm(); }

TEST_P(CheckedKernels, WorksWithClang) {
  config.cxx = "clang++";
  target = device().target();
  skip_without_compiler();
  if (IsSkipped()) return;
  jit() = Jit(config);
  expect_bugs_found();
  expect_no_alarm();
}

TEST_P(CheckedKernels, SeesStructsThatCallsTakeAndGive) {
  const std::string before =
      "#include <hip/hip_fp16.h>\nstruct V { int v[4]; __device__ int& at(int i) { return v[i]; } };";
  const auto fault = [&](const char* body) { return FAILURE(kDriver, run({.block = 64}, 64, body, before)); };
  EXPECT_THAT(fault("__shared__ __half2 s[64]; s[t] = __floats2half2_rn(t, 1); __syncthreads(); s[t] = __hadd2(s[t], "
                    "s[63 - t]);"),
              HasSubstr("a race"));
  EXPECT_THAT(fault("auto* h = (__half2*)out; h[t + 1] = __hadd2(h[0], h[0]);"), HasSubstr("writes bytes 256"));
  EXPECT_THAT(fault("V own{}; *out = own.at(t + 5);"), HasSubstr("index 5"));
}

TEST_P(CheckedKernels, NamesTheFileThatWasLaunched) {
  for (const std::string name : {"first.hip", "second.hip"}) {
    write_file(path(name), "__global__ void k(int* p) { *p = 1; }");
    const auto kernel = jit().program(Source::file(path(name))).kernel<void(int*)>(device(), "k");
    EXPECT_THAT(FAILURE(kDriver, kernel.launch({}, nullptr)), HasSubstr(name + ":1"));
  }
}

TEST_P(CheckedKernels, WorksInLockstep) {
  const Program kernels =
      program_of({"s[t] = __shfl_down(t, 1);\nout[t] = s[127 - t];", "s[t] = t; if (__any(1)) out[t] = s[t ^ 1];"});
  EXPECT_THAT(FAILURE(kDriver, launch(kernels, 0)), AllOf(HasSubstr("a race"), HasSubstr("source.hip:101")));
  EXPECT_NO_THROW(launch(kernels, 1));
}

TEST_P(CheckedKernels, FollowsPointersAndTrustsMemoryOfUnknownExtent) {
  const auto kernel =
      program("__global__ void k(int** rows, int i) { rows[0][i] = 1; }").kernel<void(int**, int)>(device(), "k");
  const Buffer<int> row(device(), 4);
  const Buffer<int*> rows(device(), std::vector{row.data()});
  kernel.launch({}, rows.data(), 3);
  EXPECT_THAT(FAILURE(kDriver, kernel.launch({}, rows.data(), 4)), HasSubstr("bytes 16 to 19 of a Buffer of 16 bytes"));
  std::vector<int> unknown(100);
  const Buffer<int*> other_rows(device(), std::vector{unknown.data()});
  kernel.launch({}, other_rows.data(), 99);
  EXPECT_EQ(unknown[99], 1);
  int* own_rows[] = {row.data()};
  EXPECT_THAT(FAILURE(kDriver, kernel.launch({}, own_rows, 4)), HasSubstr("out of bounds"));
}

TEST_P(CheckedKernels, HasAKeyOfItsOwn) {
  const std::string racy = "__shared__ int s; s = t; *out = s;";
  FAILURE(kDriver, run({.block = 2}, 1, racy));
  config.check_kernels = false;
  jit() = Jit(config);
  EXPECT_THAT(run({.block = 2}, 1, racy), ElementsAre(1));
}

}  // namespace
}  // namespace hipjit::test
