// Tuning keeps the caller's data, and lets no wrong candidate win.
#include <cmath>

#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

class TuneData : public Backend {
 protected:
  using Launch = std::function<void(int way, const Stream&)>;

  // Only right candidates may win, so no test depends on a timing.
  int tune(const std::vector<int>& ways, const Launch& launch, const TuneOptions& options = {}) {
    const auto prepare = [&](const Choice& choice) -> Trial {
      return [&, way = choice["way"]](const Stream& on) { launch(way, on); };
    };
    return program("").tune(device(), cat(++tunings_), {{"way", ways}}, prepare, options)["way"];
  }
  template <class Signature>
  Kernel<Signature> kernel(const std::string& text) {
    return program(text).template kernel<Signature>(device(), "k");
  }
  // y = x + error in the first `n` elements.
  auto copier() {
    return kernel<void(const float*, float*, int, float)>(
        "__global__ void k(const float* x, float* y, int n, float error) { if (threadIdx.x < n) y[threadIdx.x] = "
        "x[threadIdx.x] + error; }");
  }

  const std::vector<float> values{1, 2, 3, 4};

 private:
  int tunings_ = 0;
};
HIPJIT_ON_EACH_BACKEND(TuneData);

TEST_P(TuneData, IsAsItWasHoweverTheKernelReachesIt) {
  struct Arguments {
    long n;
    float* p;
  };
  const Module module = program(R"(
      struct Arguments { long n; float* p; };
      __device__ int launches;
      __global__ void k(float* a, Arguments b, float* const* c) { *a *= 2; *b.p *= 2; *c[0] *= 2; ++launches; })")
                            .module(device());
  const auto twice = module.kernel<void(float*, Arguments, float* const*)>("k");
  const Buffer<float> a(device(), values), b(device(), values), c(device(), values), filled(device(), values);
  const Buffer<float*> table(device(), std::vector{c.data()});
  int runs = 0;
  int last_run = 0;
  const Launch launch = [&](int, const Stream& on) {
    filled.fill(9, on);
    twice.launch({.stream = on}, a.data() + 1, {1, b.data()}, table.data());
    if (++runs == last_run) throw std::domain_error("mine");
  };
  const auto expect_all_as_it_was = [&] {
    for (const Buffer<float>& each : {a, b, c, filled}) EXPECT_EQ(each.download(), values);
    EXPECT_THAT(module.variable<int>("launches").download(), ElementsAre(0));
  };
  tune({0, 1}, launch);
  expect_all_as_it_was();
  for (const int run : {1, 2, 7}) {
    runs = 0;
    last_run = run;
    EXPECT_THROW(tune({0, 1}, launch), std::domain_error);
    expect_all_as_it_was();
  }
}

TEST_P(TuneData, ThatAKernelRoundsOrIteratesFromGetsNoLargePoison) {
  const auto look_up = kernel<void(float*, int*)>(R"(__global__ void k(float* x, int* is_out_of_range) {
      const int index = x[threadIdx.x];
      if (index < 8) x[threadIdx.x] = 7 - index; else *is_out_of_range = 1; })");
  const Buffer<float> x(device(), std::vector<float>{0, 1, 2, 3});
  const Buffer<int> flag(device(), std::vector{0});
  const Launch launch = [&](int, const Stream& on) {
    look_up.launch({.block = 4, .stream = on}, x.data(), flag.data());
  };
  const Buffer<float> answer(device(), std::vector<float>{7, 6, 5, 4});
  const auto copy = copier();
  const Trial reference = [&](const Stream& on) {
    copy.launch({.block = 4, .stream = on}, answer.data(), x.data(), 4, 0.0F);
  };
  tune({0, 1}, launch, {.scratch = {{flag.data(), 1}}});
  tune({0, 1}, launch, {.scratch = {{flag.data(), 1}}, .reference = reference});
  EXPECT_THAT(flag.download(), ElementsAre(0));
}

TEST_P(TuneData, IsFoundBehindAddressesThatAreTypedAsIntegers) {
  const auto add = kernel<void(const std::int64_t*)>(R"(#include <stdint.h>
      __global__ void k(const int64_t* table) { if (table[1] == 4) *reinterpret_cast<float*>(table[0]) += 1; })");
  const Buffer<float> x(device(), std::vector<float>(4));
  const auto address = reinterpret_cast<std::int64_t>(x.data());
  const Buffer<std::int64_t> table(device(), std::vector<std::int64_t>{address, 4});
  tune({0, 1}, [&](int, const Stream& on) { add.launch({.stream = on}, table.data()); });
  EXPECT_EQ(x.download()[0], 0);
}

TEST_P(TuneData, ThatNoCandidateChangesDecidesOnlyUntilARequestHasDataThatShowsFaults) {
  const Program adding = program(
      "__global__ void k(float* x, const float* y, int n) { if (threadIdx.x < n) x[threadIdx.x] += y[threadIdx.x]; }");
  const auto add = adding.kernel<void(float*, const float*, int)>(device(), "k");
  const Buffer<float> x(device(), std::vector(4, -0.0F)), zeros(device(), std::vector(4, 0.0F)), real(device(), values);
  for (const bool has_reference : {false, true}) {
    std::atomic<int> prepared = 0;
    const auto tune_on = [&](const Buffer<float>& y) {
      const auto trial = [&](int n) -> Trial {
        return [&, n](const Stream& on) { add.launch({.block = 4, .stream = on}, x.data(), y.data(), n); };
      };
      const auto prepare = [&](const Choice& choice) {
        ++prepared;
        return trial(choice["n"]);
      };
      prepared = 0;
      return adding.tune(device(), has_reference ? "with" : "without", {{"n", {0, 4, 5, 6, 7}}}, prepare,
                         {.reference = has_reference ? trial(4) : Trial()})["n"];
    };
    const int on_zeros = tune_on(zeros);
    EXPECT_EQ(tune_on(zeros), on_zeros);
    EXPECT_LE(prepared, 3) << "it is not tuned again";
    EXPECT_GE(tune_on(real), 4);
    EXPECT_GE(prepared, 5);
    tune_on(real);
    EXPECT_EQ(prepared, 0);
  }
  EXPECT_THAT(x.download(), testing::Each(0));
}

TEST_P(TuneData, IsTheSameForEveryRunOfAKernelThatAppends) {
  const auto append =
      kernel<void(int*, int*)>("__global__ void k(int* count, int* most) { *most = max(*most, ++*count); }");
  const Buffer<int> count(device(), std::vector{0}), most(device(), std::vector{0});
  tune({0, 1}, [&](int, const Stream& on) { append.launch({.stream = on}, count.data(), most.data()); },
       {.scratch = {most}});
  EXPECT_THAT(count.download(), ElementsAre(0));
  EXPECT_THAT(most.download(), ElementsAre(1));
}

TEST_P(TuneData, OfUnknownExtentIsNotWrittenUnlessItIsListedOrReset) {
  struct Wrapped {
    float* p;
    int n;
  };
  const Program both = program(
      "struct Wrapped { float* p; int n; }; __global__ void k(float* p) { *p += 1; } __global__ void wrapped(Wrapped "
      "w) { *w.p += 1; }");
  const auto add = both.kernel<void(float*)>(device(), "k");
  float on_host = 0;
  float* raw = &on_host;
  if (!is_on("host")) {
    ASSERT_EQ(call("hipMalloc", "cuMemAlloc_v2", &raw, sizeof(float)), 0);
  }
  const auto view = [&] { return Buffer<float>::borrow(device(), raw, 1); };
  view().fill(5);
  const Launch launch = [&](int, const Stream& on) { add.launch({.stream = on}, raw); };
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0}, launch)),
              AllOf(HasSubstr("argument 1 of kernel k"), HasSubstr("outputs"), HasSubstr("reset")));
  const auto wrapped = both.kernel<void(Wrapped)>(device(), "wrapped");
  EXPECT_THAT(
      FAILURE(kInvalidArgument, tune({0}, [&](int, const Stream& on) { wrapped.launch({.stream = on}, {raw, 1}); })),
      HasSubstr("a pointer in argument 1"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0}, [&](int, const Stream&) { static_cast<void>(add.native()); })),
              HasSubstr("by its handle"));
  tune({0, 1}, launch, {.outputs = {{raw, 1}}});
  tune({0, 1}, [&](int, const Stream& on) { add.launch({.stream = on}, view().data()); }, {.outputs = {{raw, 1}}});
  EXPECT_THAT(view().download(), ElementsAre(5));

  const auto fails = [&](int way, const Stream& on) {
    launch(way, on);
    throw std::domain_error("mine");
  };
  EXPECT_THROW(tune({0}, fails, {.reset = [&](const Stream& on) { view().fill(7, on); }}), std::domain_error);
  EXPECT_THAT(view().download(), ElementsAre(7));
  take_log();
  if (!is_on("host")) {
    EXPECT_EQ(call("hipFree", "cuMemFree_v2", raw), 0);
  }
}

TEST_P(TuneData, ThatATrialMakesForItselfIsLeftAlone) {
  const auto copy = copier();
  const Buffer<float> x(device(), values), y(device(), std::vector<float>(4));
  tune({0, 1}, [&](int way, const Stream& on) {
    const Buffer<float> temporary(on, 4 + way);
    copy.launch({.block = 4, .stream = on}, x.data(), temporary.data(), 4, 0);
    copy.launch({.block = 4, .stream = on}, temporary.data(), y.data(), 4, 0);
  });
  EXPECT_EQ(y.download(), std::vector<float>(4));
}

TEST_P(TuneData, DecidesAgainstCandidatesThatWriteLessOrSomethingElse) {
  const auto copy = copier();
  const Buffer<float> x(device(), values), y(device(), 4);
  // Nothing; a part; a wrong value; and three that differ by rounding.
  const Launch launch = [&](int way, const Stream& on) {
    copy.launch({.block = 4, .stream = on}, x.data(), y.data(),
                way == 0   ? 0
                : way == 1 ? 3
                           : 4,
                way == 2 ? 0.01F : 1e-6F * std::floor(static_cast<float>(way) / 4));
  };
  const std::vector<int> ways{0, 1, 2, 3, 4, 5};
  for (const bool holds_the_answer : {false, true}) {
    for (const int first : {0, 1, 3}) {
      y.upload(holds_the_answer ? values : std::vector<float>(4));
      EXPECT_GE(tune(ways, launch, {.start = {{"way", first}}}), 3);
      EXPECT_THAT(take_log(), ElementsAre(AllOf(HasSubstr("way=0: it writes nothing"),
                                                HasSubstr("way=1: in argument 2 of kernel k, element 3"),
                                                HasSubstr("way=2: in argument 2 of kernel k, element 0 is 1.01"))));
    }
    const auto is_right = [&](const Choice&) { return y.download() == values; };
    EXPECT_EQ(tune({0, 1, 2, 3}, launch, {.check = is_right}), 3);
    const Trial reference = [&](const Stream& on) { y.copy_from(x, on); };
    EXPECT_EQ(tune({0, 1, 2, 3}, launch, {.reference = reference}), 3);
    EXPECT_EQ(tune({0, 1, 2}, launch, {.reference = reference, .atol = 0.02}), 2);
  }
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({2, 3}, launch)), HasSubstr("Give a check or a reference"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({3}, launch, {.reference = [](const Stream&) {}})),
              HasSubstr("the reference changes none"));
}

TEST_P(TuneData, ThatIsZeroMayBeAddedToOnlyIfAResetMakesItSo) {
  const auto sum = kernel<void(const float*, float*, int)>(
      "__global__ void k(const float* x, float* y, int adds) { y[threadIdx.x] = x[threadIdx.x] + (adds ? "
      "y[threadIdx.x] : 0); }");
  const Buffer<float> x(device(), std::vector<float>{1, 0, 3, 4}), y(device(), std::vector<float>(4));
  const Launch launch = [&](int way, const Stream& on) {
    sum.launch({.block = 4, .stream = on}, x.data(), y.data(), way);
  };
  tune({0, 1}, launch, {.reset = [&](const Stream& on) { y.fill(0, on); }});
  EXPECT_THAT(take_log(), IsEmpty());
  FAILURE(kInvalidArgument, tune({0, 1}, launch));
  EXPECT_THAT(
      FAILURE(kInvalidArgument, tune({1}, launch, {.reference = [&](const Stream& on) { y.copy_from(x, on); }})),
      HasSubstr("differs from the reference"));
}

TEST_P(TuneData, IsNotDecidedByAMajorityThatLacksResultsOrByMaskedValues) {
  const auto copy = copier();
  const Buffer<float> x(device(), std::vector<float>{-1e9, -1e9, -1e9, 4}), y(device(), std::vector<float>(4));
  const auto tune_with = [&](int count, float error) {
    return tune({0, 1, 2}, [&](int way, const Stream& on) {
      copy.launch({.block = 4, .stream = on}, x.data(), y.data(), way == 2 ? 4 : count, way == 2 ? 0 : error);
    });
  };
  EXPECT_THAT(FAILURE(kInvalidArgument, tune_with(3, 0)), HasSubstr("most lack results"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune_with(4, std::numeric_limits<float>::quiet_NaN())),
              HasSubstr("most lack results"));
  tune_with(4, 1);
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("element 3 is 4, not 5")));
}

TEST_P(TuneData, OfOverlappingBuffersIsRestoredWhole) {
  const auto both = kernel<void(float*, float*)>("__global__ void k(float* a, float* b) { a[0] += 1; b[2] += 1; }");
  const Buffer<float> all(device(), values);
  const auto first = Buffer<float>::borrow(device(), all.data(), 3),
             second = Buffer<float>::borrow(device(), all.data() + 1, 3);
  tune({0, 1}, [&](int, const Stream& on) { both.launch({.stream = on}, first.data(), second.data()); });
  EXPECT_EQ(all.download(), values);
}

TEST_P(TuneData, OfIntegersShowsACandidateThatWritesNothing) {
  const auto set = kernel<void(int*, int)>("__global__ void k(int* p, int n) { if (n > 0) *p = 42; }");
  const Buffer<int> out(device(), std::vector{42});
  EXPECT_EQ(tune({0, 1}, [&](int way, const Stream& on) { set.launch({.stream = on}, out.data(), way); }), 1);
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("way=0: it writes nothing")));
}

TEST_P(TuneData, ThatAKernelOnlyReadsIsNotPoisoned) {
  const auto round = kernel<void(float*)>("__global__ void k(float* p) { p[threadIdx.x] = rintf(p[threadIdx.x]); }");
  const Buffer<float> x(device(), values);
  tune({0, 1}, [&](int, const Stream& on) { round.launch({.block = 4, .stream = on}, x.data()); },
       {.check = [&](const Choice&) { return x.download() == values; }});
}

TEST_P(TuneData, IsTimedInAGraphIfTheTrialIsShortAndCanBeCaptured) {
  if (is_on("host")) SKIP_AS_INAPPLICABLE("the host runs a kernel within its launch");
  const auto copy = copier();
  const Buffer<float> x(device(), values), y(device(), std::vector<float>(4));
  int captured = 0;
  bool waits = false;
  const Launch launch = [&](int, const Stream& on) {
    copy.launch({.block = 4, .stream = on}, x.data(), y.data(), 4, 0);
    captured += capture_state(on).phase == CaptureState::Phase::kActive ? 1 : 0;
    if (waits && call("hipStreamSynchronize", "cuStreamSynchronize", on.native()) != 0)
      throw std::runtime_error("it cannot wait");
  };
  tune({0, 1}, launch);
  if (!is_on_model()) {
    EXPECT_GT(captured, 0);
  }
  waits = true;
  tune({0, 1}, launch);
  EXPECT_EQ(y.download(), std::vector<float>(4));
}

}  // namespace
}  // namespace hipjit::test
