// Tuning on each backend. tests/tune has what does not depend on the device.
#include "tests/launch/backends.h"

namespace hipjit::test {
namespace {

class Tune : public Backend {};
HIPJIT_ON_EACH_BACKEND(Tune);

TEST_P(Tune, ChoosesTheCandidateWithLeastWorkAndRemembersIt) {
  const Program work = program(
      "template <int Laps> __global__ void k(volatile int* p, int n) { for (int i = 0; i < Laps * n; ++i) *p = *p + 1; "
      "}");
  const Buffer<int> counter(device(), std::vector{0});
  std::atomic<int> prepared = 0;
  const auto tune = [&](const Program& tuned) {
    const auto prepare = [&](const Choice& choice) -> Trial {
      ++prepared;
      const auto kernel = tuned.kernel<void(int*, int)>(device(), instance("k", choice["laps"]));
      const int steps = is_on_model() ? 20'000 : is_on("host") ? 20'000'000 : 20'000;
      return [&, kernel, steps](const Stream& on) { kernel.launch({.stream = on}, counter.data(), steps); };
    };
    return tuned.tune(device(), "laps", {{"laps", {2, 0, 1}}}, prepare, {.scratch = {counter}});
  };
  EXPECT_EQ(tune(work)["laps"], 0);
  EXPECT_THAT(tune(work).macros(), ElementsAre("-Dlaps=0"));
  EXPECT_EQ(prepared, 3);
}

TEST_P(Tune, TakesTheChoiceInAReleasedPack) {
  if (!is_on("hip") || !is_on_model()) SKIP_AS_INAPPLICABLE("the choice was made on the GPU model");
  const std::string folder = "tests/cache/released/2";
  const Jit deployed(
      {.cache_dir = "off", .packs = {folder + "/kernels.pack"}, .no_compile = true, .tune = TuneMode::kOff});
  const Program fill = deployed.program(Source::file(folder + "/fill.hip"), {"-I" + folder + "/include"});
  const int each = fill.tune(device(), "64 ints", {{"each", {1, 4}}}, [](const Choice&) { return Trial(); },
                             {.check = [](const Choice&) { return true; }})["each"];
  const Buffer<int> out(device(), std::vector<int>(64));
  fill.kernel<void(int*)>(device(), instance("fill", each)).launch({.block = 64 / each}, out.data());
  EXPECT_EQ(out.download(), std::vector<int>(64, 7));
}

TEST_P(Tune, RulesOutWhatDoesNotCompileCannotLaunchOrIsWrong) {
  const std::string text = R"(__global__ void k(int* p) {
    static_assert(way != 0, "not this way");
    if (threadIdx.x == 0) *p += way == 1 ? 2 : 1;
  })";
  const Buffer<int> sum(device(), std::vector{77});
  TuneProgress last;
  const auto tune = [&](const std::vector<int>& ways) {
    const auto prepare = [&](const Choice& choice) -> Trial {
      if (choice["way"] == 2) return {};
      const auto kernel = program(text, choice.macros()).kernel<void(int*)>(device(), "k");
      const unsigned threads = choice["way"] == 3 ? 4096 : 1;
      return [&, kernel, threads](const Stream& on) { kernel.launch({.block = threads, .stream = on}, sum.data()); };
    };
    return program(text).tune(device(), "ways", {{"way", ways}}, prepare,
                              {.check = [&](const Choice&) { return sum.download()[0] == 1; },
                               .reset = [&](const Stream& on) { sum.fill(0, on); },
                               .on_progress = [&](const TuneProgress& progress) { last = progress; }});
  };
  EXPECT_EQ(tune({0, 1, 2, 3, 4})["way"], 4);
  EXPECT_EQ(std::tuple(last.total, last.prepared, last.timed, last.ruled_out), std::tuple(5, 3, 1, 4));
  EXPECT_EQ(sum.download()[0], 0) << "the data is left reset";
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({0, 1, 2, 3})),
              AllOf(HasSubstr("all 4 candidates"), testing::ContainsRegex("way=0: it does not compile.*not this way"),
                    HasSubstr("way=1: it failed the check"), HasSubstr("way=2: it has no launch: its Trial is empty"),
                    testing::ContainsRegex("way=3: .*4096")));
}

}  // namespace
}  // namespace hipjit::test
