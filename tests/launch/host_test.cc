// What only the host backend does.
#include <sys/stat.h>

#include <cfenv>

#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

using Host = Backend;
INSTANTIATE_TEST_SUITE_P(On, Host, testing::Values("host"), [](auto& info) { return info.param; });

TEST_P(Host, IsNeverChosenUnasked) {
  try {
    EXPECT_NE(Device::open(config).id(), "host");
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("HIPJIT_DEVICE=host"));
  }
  set_variable("HIPJIT_DEVICE", "host");
  EXPECT_EQ(Device::open(), device());
}

TEST_P(Host, ChecksTheTypesOfAnUnmangledKernel) {
  const Program saxpy = jit().program(Source::file(kKernels + "/saxpy.hip"));
  EXPECT_THAT(FAILURE(kSignatureMismatch, saxpy.kernel<void(int, const float*, float*, int)>(device(), "saxpy")),
              HasSubstr("is float (4 bytes), but is given int"));
  FAILURE(kSignatureMismatch, saxpy.kernel<void(float, const float*, double*, int)>(device(), "saxpy"));
}

TEST_P(Host, WhatIsNotSupportedIsACompileError) {
  for (const char* body : {"out[0] = __builtin_amdgcn_workitem_id_x();", "asm volatile(\"s_waitcnt lgkmcnt(0)\");",
                           "out[0] = __fadd_rz(1, 2);", "typedef int v4 __attribute__((ext_vector_type(4)));",
                           "int missing(); out[0] = missing();"}) {
    FAILURE(kCompileFailed, run({}, 1, body));
  }
}

TEST_P(Host, StaticSharedMemoryIsCountedForEachKernel) {
  const Binary binary = program(R"(
      __device__ __noinline__ int helper(int i) { __shared__ volatile int s[100]; s[i] = 1; return s[0]; }
      __global__ void both(int* p) { __shared__ volatile char c[24]; c[*p] = 1; *p = helper(*p) + c[0]; }
      static __global__ void neither(int* p) { *p = 1; })")
                            .compile(device().target());
  EXPECT_EQ(binary.kernel("both").shared_bytes, 424);
  EXPECT_EQ(binary.kernel("neither").shared_bytes, 0);
  FAILURE(kLimitExceeded, program(sized_kernel("65537")).compile(device().target()));
}

TEST_P(Host, AFailedAssertionOrAHungWarpIsAnErrorAndTheNextLaunchWorks) {
  EXPECT_THAT(FAILURE(kDriver, run({.grid = 50, .block = 64}, 1, "__syncthreads(); assert(blockIdx.x != 7 || t != 9);",
                                   "#include <cassert>")),
              AllOf(HasSubstr("block (7, 0, 0)"), HasSubstr("source.hip:4"), HasSubstr("t != 9")));
  EXPECT_THAT(FAILURE(kDriver, run({.block = 32}, 1, "if (t == 0) __syncwarp(3); __syncthreads();")),
              HasSubstr("never comes"));
  EXPECT_THAT(FAILURE(kDriver, run({.block = 64}, 1, "*out = __shfl_xor(t, 32, 64);")), HasSubstr("width"));
  EXPECT_THAT(run({.block = 32}, 1, "if (t < 16) { __syncwarp(); atomicAdd(out, 1); } __syncthreads();"),
              ElementsAre(16));
  EXPECT_THAT(run({.grid = 50, .block = 64}, 1, "__syncthreads(); atomicAdd(out, 1);"), ElementsAre(3200));
}

TEST_P(Host, FastMathLeavesTheApplicationsArithmeticAlone) {
  program("__global__ void k() {}", {"-ffast-math"}).kernel<void()>(device(), "k").launch({});
  volatile float tiny = 1e-40F;
  EXPECT_GT(tiny / 2, 0);
}

TEST_P(Host, ModulesAreNotMixedUpOrLeftLoaded) {
  const Buffer<int> out(device(), 1);
  const auto load = [&](int value) {
    return program(cat("__global__ void k(int* out) { *out = ", value, "; }")).kernel<void(int*)>(device(), "k");
  };
  const auto held = load(0);
  load(1);
  const std::size_t descriptors = list_folder("/proc/self/fd").size();
  const auto modules = [&] {
    device().synchronize();
    return split(replace_all(read_file("/proc/self/maps"), "hipjit-module", "\a"), '\a').size();
  };
  const std::size_t mapped = modules();
  for (int i = 0; i < 300; ++i) {
    load(i % 2).launch({}, out.data());
    ASSERT_EQ(out.download()[0], i % 2);
  }
  EXPECT_LE(list_folder("/proc/self/fd").size(), descriptors + 2);
  EXPECT_EQ(modules(), mapped);
}

TEST_P(Host, WorksInAForkedChild) {
  const auto sum = [&] { return run({.grid = 40, .block = 64}, 1, "__syncthreads(); atomicAdd(out, 1);")[0]; };
  EXPECT_EQ(sum(), 2560);
  EXPECT_EQ(in_child([&] { return sum() - 2560; }), 0);
}

TEST_P(Host, KernelsInLockstepShareVariablesWithTheOthers) {
  const Program kernels = program(R"(
      __device__ int timezone = 5;  // the C library has one too
      __device__ int list[4];
      extern "C" __global__ void plain(int* out) { out[0] = timezone += 10; list[2] += 1; }
      extern "C" __global__ void voting(int* out) {
        extern __shared__ int index[];
        index[threadIdx.x] = __popcll(__ballot(1));
        if (threadIdx.x == 0) out[1] = timezone += index[0] + list[2];
      })");
  const Buffer<int> out(device(), 2);
  for (const char* name : {"plain", "voting", "plain"}) {
    kernels.kernel<void(int*)>(device(), name).launch({.block = *name == 'v' ? 8 : 1, .shared_bytes = 32}, out.data());
  }
  EXPECT_THAT(out.download(), ElementsAre(34, 24));
}

TEST_P(Host, EveryThreadRunsWhereTheGlobalIndexPassesTheLargestInt) {
  constexpr unsigned kBlock = 1000;
  constexpr unsigned kCrossing = (1U << 31U) / kBlock;
  EXPECT_THAT(run({.grid = kCrossing + 2, .block = kBlock}, 1,
                  cat("if (blockIdx.x >= ", kCrossing - 1, ") atomicAdd(out, 1);")),
              ElementsAre(3 * kBlock));
}

TEST_P(Host, AKernelWithBarriersAndOneWithShufflesTakeTurns) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(run({.grid = 3, .block = {5, 3, 2}}, 1,
                    "if (t == 1) return; __syncthreads(); if (t == 4) return; __syncthreads(); atomicAdd(out, 1);"),
                ElementsAre(54));
    EXPECT_THAT(run({.grid = 3, .block = 64}, 1, "atomicAdd(out, __shfl_sync(~0ULL, t, 1));"),
                ElementsAre(3 * 32 * 34));
  }
}

TEST_P(Host, StaticAndDynamicSharedMemoryDoNotOverlap) {
  const auto out = run({.block = 64, .shared_bytes = 4096}, 64, R"(
      __shared__ int a[64], b[64];
      extern __shared__ int dynamic[];
      a[t] = 1;
      b[t] = 20;
      for (int i = t; i < 1024; i += 64) dynamic[i] = 300;
      __syncthreads();
      out[t] = a[63 - t] + b[63 - t] + dynamic[63 - t];)");
  EXPECT_THAT(out, testing::Each(321));
}

TEST_P(Host, TakesWhatHipccTakes) {
  EXPECT_THAT(run({}, 1, "assert(out != NULL); *out = INFINITY > FLT_MAX ? int(M_PI) : 0;"), ElementsAre(3));
  EXPECT_THAT(run({}, 1, "const int FLT_MAX = 5; *out = FLT_MAX;"), ElementsAre(5));
  EXPECT_THAT(run({.block = 2}, 9, "*(int4*)(out + 1 + 4 * t) = make_int4(1, 2, 3, t);"),
              ElementsAre(0, 1, 2, 3, 0, 1, 2, 3, 1));
  EXPECT_THAT(run({.block = 2}, 2, R"(
      __shared__ int s[2];
      const auto block = cooperative_groups::this_thread_block();
      s[t] = block.thread_rank();
      cooperative_groups::sync(block);
      out[t] = s[1 - t];)",
                  "#include <hip/hip_cooperative_groups.h>"),
              ElementsAre(1, 0));
}

TEST_P(Host, AMaskOf32BitsIsRefusedFor64Lanes) {
  const Program shuffle = program("__global__ void k(int* p) { *p = __shfl_sync(0xffffffff, *p, 1); }");
  EXPECT_NO_THROW(std::ignore = shuffle.compile(Target::parse("host")));
  EXPECT_THAT(FAILURE(kCompileFailed, shuffle.compile(Target::parse("host-wave64"))), HasSubstr("64-bit"));
}

TEST_P(Host, ACompilerBehindABashScriptIsCached) {
  config.cxx = write("cxx", "#!/bin/bash\nexec c++ \"$@\"\n");
  chmod(config.cxx.c_str(), 0700);
  const auto origin = [&] {
    return Jit(config).program(Source::text("__global__ void k() {}")).compile(device().target()).origin();
  };
  EXPECT_EQ(origin(), Origin::kCompiled);
  EXPECT_EQ(origin(), Origin::kDisk);
}

TEST_P(Host, OnlyFunctionsForLongDoubleAreRefused) {
  const std::string includes = "#include <math.h>\n#include <stdlib.h>";
  EXPECT_THAT(run({}, 1, R"(*out = int(strtol("7", nullptr, 10) + ceil(t + 0.5));)", includes), ElementsAre(8));
  for (const char* name : {"sinl", "erfl", "cbrtl"}) {
    EXPECT_THAT(FAILURE(kCompileFailed, run({}, 1, cat("*out = int(", name, "(*out));"), includes)), HasSubstr(name));
  }
}

TEST_P(Host, ClangServesAsWellAsGcc) {
  config.cxx = "clang++";
  target = device().target();
  skip_without_compiler();
  if (IsSkipped()) return;
  jit() = Jit(config);
  const auto out = run({.block = 32, .shared_bytes = 128}, 32, R"(
      extern __shared__ int s[];
      s[t] = t < 8 ? __popcll(__ballot(1)) : 0;
      __syncthreads();
      out[t] = s[31 - t] + __shfl(t, 5) + min(1.0f, 2);)");
  EXPECT_EQ(out, each(32, [](int t) { return t < 24 ? 6 : 14; }));
}

}  // namespace
}  // namespace hipjit::test
