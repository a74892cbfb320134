// Tuning keeps the caller's data, and lets no wrong candidate win.
#include "tests/launch/tune_data.h"

#include <cmath>

namespace hipjit::test {
namespace {

class TuneData : public TuningFixture {};
HIPJIT_ON_EACH_BACKEND(TuneData);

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

TEST_P(TuneData, OfIntegerArraysIsNeverDisturbed) {
  const auto look = kernel<void(int*)>("__global__ void k(int* links) { if (threadIdx.x > 99) *links = 0; }");
  const std::vector<int> links{4099, 4096, 4099, 4099};
  const Buffer<int> array(device(), links);
  tune({0, 1}, [&](int, const Stream& on) {
    if (capture_state(on).phase == CaptureState::Phase::kNone) {
      EXPECT_EQ(array.download(), links);
    }
    look.launch({.stream = on}, array.data());
  });
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("no candidate changed")));
  tune({0, 1}, [&](int, const Stream& on) { look.launch({.stream = on}, array.data()); },
       {.check = [&](const Choice&) { return array.download() == links; }});
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("no candidate changed"))) << "any candidate would pass that check";
}

TEST_P(TuneData, ThatHasConvergedLetsNoCandidateWinByChangingIt) {
  const auto flatten = kernel<void(int*, int)>(
      "__global__ void k(int* p, int is_wrong) { p[threadIdx.x] = is_wrong ? 0 : p[p[threadIdx.x]]; }");
  const Buffer<int> labels(device(), std::vector{0, 0, 2, 2});
  const Launch launch = [&](int way, const Stream& on) {
    flatten.launch({.block = 4, .stream = on}, labels.data(), way == 0 ? 1 : 0);
  };
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0, 1, 2}, launch)), HasSubstr("most change nothing"));
  const Trial reference = [&](const Stream& on) { launch(1, on); };
  EXPECT_GE(tune({0, 1, 2}, launch, {.reference = reference}), 1);
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("is not stored")));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0, 1}, launch, {.reference = reference})),
              HasSubstr("the reference changes none"));
}

TEST_P(TuneData, ThatIsOverwrittenOutweighsAMajorityThatWritesNothing) {
  const auto copy = copier();
  const Buffer<float> x(device(), values), y(device(), std::vector<float>(4));
  const Launch launch = [&](int way, const Stream& on) {
    copy.launch({.block = 4, .stream = on}, x.data(), y.data(), way == 3 ? 4 : 0, 0);
  };
  EXPECT_EQ(tune({0, 1, 2, 3}, launch), 3);
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("it writes nothing")));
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
