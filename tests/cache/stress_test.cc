// Seeded. Short by default; `tools/dev stress` sets HIPJIT_TEST_LONG for the figures in docs/reliability.md.
#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "hipjit/base/digest.h"
#include "tests/cache/fixture.h"

namespace hipjit::test {
namespace {

class Stress : public CacheFixture {
 protected:
  static int scaled(int brief, int full) { return environment_variable("HIPJIT_TEST_LONG").empty() ? brief : full; }
  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Each trial damages a sound file, and a new process then reads everything, writes, and reads again.
  void damage_trials(const char* what, const std::function<void(std::string&)>& damage) {
    constexpr int kEntries = 150;
    {
      const Jit jit(config);
      for (int number = 0; number < kEntries; ++number) made_up::store(jit, number, number % 3 == 0 ? 5000 : 300);
    }
    const std::string sound = read_file(data());
    const int trials = scaled(40, 1000);
    int noticed = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::string bytes = sound;
      damage(bytes);
      replace_file(data(), bytes);
      const int status = in_child([&] {
        alarm(120);
        const Jit jit(config);
        count_hits(jit, 0, kEntries);
        for (int number = kEntries; number < kEntries + 3; ++number) EXPECT_TRUE(made_up::store(jit, number));
        count_hits(jit, 0, kEntries + 3);
        EXPECT_TRUE(made_up::store(jit, 0) && has(jit, 0));
        maintenance::repair(jit);
        EXPECT_EQ(maintenance::verify(jit).damaged, 0);
        return jit.counters().cache_errors > 0 ? 1 : 0;
      });
      ASSERT_LE(status, 1) << "trial " << trial;
      noticed += status;
    }
    std::printf("%s: %d trials, no crash, no wrong code; the damage mattered in %d\n", what, trials, noticed);
    EXPECT_GT(noticed, 0);
  }

  std::mt19937_64 random_{5};
};

TEST_F(Stress, ManyProcessesCompileEachColdKernelOnce) {
  const int kernels = scaled(4, 20);
  std::vector<int> children(scaled(12, 64));
  for (int& child : children) {
    const int start = static_cast<int>(below(2) * below(kernels));
    child = start_child([&] {
      const Jit jit(config);
      for (int i = 0; i < kernels; ++i) {
        const int size = 4 + 4 * ((start + i) % kernels);
        EXPECT_EQ(size_in(compile(jit, size)), size);
      }
      EXPECT_THAT(take_log(), IsEmpty());
      return static_cast<int>(jit.counters().compiles);
    });
  }
  int compiles = 0;
  for (const int child : children) compiles += wait_for(child);
  EXPECT_EQ(compiles, kernels);
  std::printf("%zu processes, %d kernels: %d compiles\n", children.size(), kernels, compiles);
}

// Most hits take no lock, so they meet pages that are being written and reused.
TEST_F(Stress, ReadersBesideAWriterThatEvictsGetRightCodeOrAMiss) {
  config.max_size = 1 << 20;
  config.memory_size = 0;
  const int inserts = scaled(1000, 50'000);
  const int writer = start_child([&] {
    const Jit jit(config);
    for (int i = 0; i < inserts; ++i) made_up::store(jit, i % 300);
    return 0;
  });
  const Jit jit(config);
  int hits = 0;
  for (siginfo_t ended{}; waitid(P_PID, writer, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;) {
    hits += count_hits(jit, 0, 300);
  }
  EXPECT_EQ(wait_for(writer), 0);
  EXPECT_GT(hits, 0);
  EXPECT_THAT(take_log(), testing::Each(Not(HasSubstr("damaged"))));
}

// A victim notes each entry once the store has taken it. Half the time its workers are killed with it.
TEST_F(Stress, KillsLoseNothingThatWasCommitted) {
  constexpr int kNumbersEach = 100'000;
  const int kills = scaled(40, 1000);
  const Config roomy = config;
  Config tight = config;
  tight.cache_dir = path("tight");
  tight.max_size = 1 << 20;
  for (const Config& each : {roomy, tight}) compile(Jit(each), 4);
  int checked = 0;
  for (int round = 0; round < kills; ++round) {
    const bool compiling = round % 4 == 0;
    const bool evicting = round % 2 == 1;
    const Config& used = evicting ? tight : roomy;
    const Fd notes = Fd::open(path("notes"), O_RDWR | O_CREAT | O_TRUNC);
    const int first = round * kNumbersEach;
    const int victim = start_child([&] {
      const Jit jit(used);
      const Fd own_notes = Fd::open(path("notes"), O_WRONLY);
      for (int done = 1;; ++done) {
        compiling ? static_cast<void>(compile(jit, 4 * (round * 8 + done)))
                  : static_cast<void>(made_up::store(jit, first + done));
        static_cast<void>(own_notes.write_at(0, bytes_of(jit.counters().cache_errors == 0 ? done : -1)));
      }
      return 1;
    });
    usleep(below(compiling ? 400'000 : 40'000));
    const std::vector<int> workers = below(2) == 0 ? processes_with(path("tmp")) : std::vector<int>{};
    kill(victim, SIGKILL);
    for (const int worker : workers) kill(worker, SIGKILL);
    ASSERT_EQ(wait_for(victim), 128 + SIGKILL);

    int done = 0;
    static_cast<void>(notes.read_at(0, &done, sizeof done));
    ASSERT_GE(done, 0) << "round " << round;
    const Jit jit(used);
    for (int i = evicting ? std::max(1, done - 10) : 1; i <= done; ++i, ++checked) {
      ASSERT_TRUE(compiling ? compile(jit, 4 * (round * 8 + i)).origin() == Origin::kDisk : has(jit, first + i))
          << "round " << round;
    }
    if (compiling) {
      ASSERT_EQ(size_in(compile(jit, 4 * (round * 8 + done + 1))), 4 * (round * 8 + done + 1));
    }
    has(jit, first + done + 1);
    ASSERT_LE(size_of(tight.cache_dir), 2 * tight.max_size);  // a rewrite that was killed leaves its copy
  }
  for (const Config& each : {roomy, tight}) EXPECT_EQ(maintenance::verify(Jit(each)).damaged, 0);
  EXPECT_THAT(take_log(), IsEmpty());
  std::printf("%d kills: %d committed entries checked, none lost or wrong\n", kills, checked);
}

TEST_F(Stress, TruncationZerosGarbageAndFlippedValues) {
  damage_trials("truncation, zeroed pages, garbage and flipped values", [&](std::string& bytes) {
    const std::size_t page = below(bytes.size() / 4096) * 4096;
    const std::size_t kind = below(4);
    if (kind == 0) bytes.resize(below(bytes.size()));
    if (kind == 1) bytes.replace(page, 4096, 4096, '\0');
    if (kind == 2) bytes.replace(page, 4096, made_up::code(static_cast<int>(page), 4200).substr(104));
    if (kind == 3) bytes.at(bytes.rfind(cat("code ", below(150), ":")) + below(300)) ^= 1;
  });
}

// Half of the flips are aimed at where LMDB keeps its own structures, which chance would rarely hit.
TEST_F(Stress, FlipsAnywhere) {
  damage_trials("flips anywhere", [&](std::string& bytes) {
    for (int flip = 0; flip < 16; ++flip) {
      const std::size_t at =
          flip % 2 == 0 ? below(bytes.size()) : below(bytes.size() / 4096) * 4096 + below(flip == 1 ? 160 : 32);
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << below(8)));
    }
  });
}

}  // namespace
}  // namespace hipjit::test
