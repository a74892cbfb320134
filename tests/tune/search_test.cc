// How a space is searched, on the host. The trials queue nothing, so nothing is compiled.
#include <sys/stat.h>
#include <unistd.h>

#include <numeric>
#include <set>
#include <thread>

#include "hipjit/tune/strategy.h"
#include "tests/support/sandbox.h"

namespace hipjit::test {
namespace {

using Prepare = std::function<Trial(const Choice&)>;

std::vector<int> up_to(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class Search : public Sandbox {
 protected:
  Choice tune(const std::vector<TuneAxis>& space, const Prepare& prepare, const TuneOptions& options = {}) {
    ++calls_;
    return Jit(config)
        .program(Source::text(cat("int unused", is_one_program ? 0 : calls_, ";")))
        .tune(Device::open("host"), cat(id_prefix, calls_), space, prepare, options);
  }
  // The values of the axis "a" that were prepared.
  std::set<int> sample(const TuneOptions& options, const std::function<bool(int)>& is_valid) {
    std::mutex mutex;
    std::set<int> seen;
    const auto prepare = [&](const Choice& choice) -> Trial {
      if (!is_valid(choice["a"])) return {};
      const std::scoped_lock lock(mutex);
      EXPECT_TRUE(seen.insert(choice["a"]).second);
      return idle(choice);
    };
    const int best = tune({{"a", up_to(1000)}}, prepare, options)["a"];
    EXPECT_TRUE(seen.contains(best));
    return seen;
  }
  const Prepare idle = [](const Choice&) -> Trial { return [](const Stream&) {}; };
  std::string id_prefix = "id";
  bool is_one_program = false;

 private:
  int calls_ = 0;
};

TEST_F(Search, RefusesABadSpaceAndSaysWhy) {
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({}, idle)), HasSubstr("empty"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"a", {1}}, {"b", {}}}, idle)), HasSubstr("'b' has no value"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"a", {1}}, {"a", {2}}}, idle)), HasSubstr("'a' twice"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"a", {1, 1}}}, idle)), HasSubstr("a value twice"));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"a=1 -O0", {1}}}, idle)), HasSubstr("as a macro"));
  EXPECT_THAT(FAILURE(kLimitExceeded, tune({{"a", up_to(1001)}, {"b", up_to(1000)}}, idle)),
              AllOf(HasSubstr("1001000"), HasSubstr("1000000")));
  std::vector<TuneAxis> past_any_integer;
  for (const int i : up_to(70)) past_any_integer.push_back({cat("a", i), {0, 1}});
  FAILURE(kLimitExceeded, tune(past_any_integer, idle));
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"a", {1}}}, idle, {.budget = 0})), HasSubstr("budget"));
  FAILURE(kInvalidArgument, tune({{"a", {1}}}, nullptr));
}

TEST_F(Search, EndsAtAnUnknownAxisOrAtTheApplicationsOwnException) {
  const auto misspells = [&](const Choice& choice) { return choice["tyle"] > 0 ? idle(choice) : Trial(); };
  EXPECT_THAT(FAILURE(kInvalidArgument, tune({{"tile", {1, 2}}, {"unroll", {1}}}, misspells)),
              HasSubstr("no axis 'tyle' in the space, which has tile, unroll"));
  const auto throws = [](const Choice&) -> Trial { return [](const Stream&) { throw std::domain_error("mine"); }; };
  EXPECT_THROW(tune({{"a", {1}}}, throws), std::domain_error);
  EXPECT_EQ(tune({{"a", {1}}}, idle)["a"], 1) << "no lease is left held";
}

TEST_F(Search, SamplesALargeSpaceInASeededOrder) {
  const auto any = [](int) { return true; };
  // The search begins with a sample. What it tries after that depends on the times.
  const std::set<int> first = sample({.budget = 8, .seed = 7}, any);
  EXPECT_THAT(first, SizeIs(8));
  EXPECT_EQ(sample({.budget = 8, .seed = 7}, any), first);
  EXPECT_NE(sample({.budget = 8, .seed = 8}, any), first);
  EXPECT_THAT(sample({}, any), SizeIs(1000));
  EXPECT_THAT(sample({.budget = 20}, [](int a) { return a % 10 == 0; }), SizeIs(20));
  EXPECT_THAT(sample({.time_limit = std::chrono::milliseconds(0)}, any), SizeIs(testing::Lt(1000)));
  EXPECT_THAT(sample({.budget = 100, .time_limit = std::chrono::milliseconds::max()}, any), SizeIs(100));
}

TEST_F(Search, BeginsWithTheStartAndWithWhatHasWonUnderOtherIds) {
  const auto any = [](int) { return true; };
  is_one_program = true;
  EXPECT_THAT(sample({.budget = 1, .start = {{"a", 777}}}, any), ElementsAre(777));
  EXPECT_THAT(sample({.budget = 2, .start = {{"a", 5}}}, any), ElementsAre(5, 777));
  EXPECT_THAT(FAILURE(kInvalidArgument, sample({.start = {{"a", -1}}}, any)),
              HasSubstr("a=-1, which is not in the space"));
  EXPECT_THAT(FAILURE(kInvalidArgument, sample({.start = {{"a", 1}, {"b", 1}}}, any)), HasSubstr("the axis 'b'"));
  config.tune = TuneMode::kOff;
  EXPECT_EQ(tune({{"a", up_to(9)}}, [](const Choice&) -> Trial { throw std::logic_error("it tuned"); },
                 {.start = {{"a", 4}}})["a"],
            4);
}

// Times that fall towards one point of 20^4, in a space of which a third breaks a constraint.
TEST(Strategy, FindsTheFloorOfAValleyThatASampleWouldMiss) {
  class Valley : public CandidateTrials {
   public:
    std::size_t prepare(const std::vector<std::size_t>& candidates) override {
      const std::size_t before = all.size();
      for (const std::size_t each : candidates) {
        EXPECT_TRUE(seen.insert(each).second);
        const std::vector<int> v = space.values_of(each);
        const int distance = std::abs(v[0] - 3) + std::abs(v[1] - 17) + std::abs(v[2] - 9) + std::abs(v[3] - 12);
        if ((v[0] + v[1]) % 3 != 0) all.push_back({each, std::chrono::nanoseconds(1000 + 100 * distance)});
      }
      return all.size() - before;
    }
    void time_wave() override {}
    [[nodiscard]] std::vector<Result> results() const override { return all; }
    [[nodiscard]] bool is_out_of_time() const override { return false; }

    const SearchSpace space{{{"a", up_to(20)}, {"b", up_to(20)}, {"c", up_to(20)}, {"d", up_to(20)}}};
    std::vector<Result> all;
    std::set<std::size_t> seen;
  };
  for (const std::uint64_t seed : {0, 1, 2}) {
    Valley valley;
    EXPECT_EQ(explore(valley.space, {.budget = 256, .seed = seed}, valley).tried, 256);
    EXPECT_LE(std::ranges::min(valley.all, {}, &CandidateTrials::Result::time).time->count(), 1100);
  }
}

TEST_F(Search, TriesAgainAfterAFailureThatMayPassAndOtherwiseStoresNothing) {
  const Device device = Device::open("host");
  const auto tune_with = [&](const std::string& id, int failures, const Error& failure) {
    std::atomic<int> prepared = 0;
    const auto prepare = [&](const Choice& choice) {
      ++prepared;
      if (choice["a"] == 1 && failures-- > 0) {
        if (failure.code() == ErrorCode::kOutOfMemory) throw Error(failure);
        throw CompileError(failure.code(), "it failed", failure.what());
      }
      return idle(choice);
    };
    Jit(config).program(Source::text("int unused;")).tune(device, id, {{"a", {0, 1}}}, prepare);
    return prepared.load();
  };
  int count = 0;
  for (const Error& failure :
       {Error(ErrorCode::kCompilerCrashed, ""), Error(ErrorCode::kTimeout, ""), Error(ErrorCode::kOutOfMemory, "full"),
        Error(ErrorCode::kCompileFailed, "cc1plus: out of memory")}) {
    EXPECT_EQ(tune_with(cat("once ", ++count), 1, failure), 3);
    EXPECT_EQ(tune_with(cat("once ", count), 0, failure), 0);
    EXPECT_THAT(take_log(), IsEmpty());
    EXPECT_EQ(tune_with(cat("twice ", count), 2, failure), 3);
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("a=1 failed twice")));
    EXPECT_EQ(tune_with(cat("twice ", count), 0, failure), 2);
  }
  EXPECT_EQ(tune_with("wrong", 9, Error(ErrorCode::kCompileFailed, "error: no")), 2);
  EXPECT_EQ(tune_with("wrong", 9, Error(ErrorCode::kCompileFailed, "error: no")), 0);
}

TEST_F(Search, SaysWhatItWaitsFor) {
  std::atomic<bool> is_timing = false;
  const std::jthread other([&] {
    Trial stalls = [&](const Stream&) {
      if (is_timing.exchange(true)) return;
      EXPECT_TRUE(eventually([&] { return contains(join(take_log(), ""), "waiting for host, on which another"); }));
    };
    Jit(config).program(Source::text("int other;")).tune(Device::open("host"), "id", {{"a", {1}}}, [&](const Choice&) {
      return stalls;
    });
  });
  ASSERT_TRUE(eventually([&] { return is_timing.load(); }));
  tune({{"a", {1}}}, idle);
}

TEST_F(Search, PreparesSideBySideAndRunsTrialsOnTheCallersThread) {
  config.jobs = 3;
  std::atomic<int> preparing = 0;
  tune({{"a", up_to(3)}}, [&, caller = std::this_thread::get_id()](const Choice&) -> Trial {
    ++preparing;
    EXPECT_TRUE(eventually([&] { return preparing == 3; }));
    return [caller](const Stream&) { EXPECT_EQ(std::this_thread::get_id(), caller); };
  });
}

TEST_F(Search, DropsAClearlySlowCandidateAfterAFewRuns) {
  std::array<int, 2> runs{};
  const Choice best = tune({{"slow", {0, 1}}}, [&](const Choice& choice) -> Trial {
    return [&, slow = choice["slow"]](const Stream&) {
      ++runs.at(static_cast<std::size_t>(slow));
      std::this_thread::sleep_for(std::chrono::milliseconds(300 * slow));
    };
  });
  EXPECT_EQ(best["slow"], 0);
  EXPECT_LE(runs[1], 4);
}

TEST_F(Search, RefusesToTuneInsideATrialButNotWhilePreparing) {
  const auto inner = [&] { return tune({{"b", {4}}}, idle)["b"]; };
  EXPECT_EQ(tune({{"a", {1}}}, [&](const Choice& choice) { return inner() == 4 ? idle(choice) : Trial(); })["a"], 1);
  EXPECT_THAT(FAILURE(kInvalidArgument,
                      tune({{"a", {1}}}, [&](const Choice&) -> Trial { return [&](const Stream&) { inner(); }; })),
              HasSubstr("inside a Trial"));
}

TEST_F(Search, RefusesInsideATrialWhatAnotherThreadIsTuning) {
  const Program program = Jit(config).program(Source::text("int unused;"));
  const Device device = Device::open("host");
  std::atomic<bool> has_begun = false;
  const Prepare inner = [&](const Choice& choice) {
    has_begun = true;
    return idle(choice);
  };
  std::jthread other;
  Trial outer = [&](const Stream&) {
    other = std::jthread([&] { program.tune(device, "inner", {{"b", {4}}}, inner); });
    ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
    program.tune(device, "inner", {{"b", {4}}}, inner);
  };
  EXPECT_THAT(
      FAILURE(kInvalidArgument, program.tune(device, "outer", {{"a", {1}}}, [&](const Choice&) { return outer; })),
      HasSubstr("inside a Trial"));
}

TEST_F(Search, NeverTimesWhileAnotherProcessDoesOnTheSameDevice) {
  const auto alone = [&](const Choice&) -> Trial {
    return [&](const Stream&) {
      ASSERT_EQ(mkdir(path("timing").c_str(), 0700), 0) << "another process is timing";
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      rmdir(path("timing").c_str());
    };
  };
  std::vector<int> children;
  for (const int i : up_to(4)) {
    id_prefix = cat("process", i);
    config.cache_dir = path(cat("cache", i / 2));
    children.push_back(start_child([&] { return tune({{"a", up_to(3)}}, alone)["a"] / 3; }));
  }
  for (const int child : children) EXPECT_EQ(wait_for(child), 0);
}

}  // namespace
}  // namespace hipjit::test
