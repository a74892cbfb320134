// After any sequence of edits, what hipjit returns is what a compile with the cache off gives.
#include <random>

#include "tests/support/sandbox.h"

namespace hipjit::test {
namespace {

class Staleness : public EachToolchain {
 protected:
  int pick(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  std::string any_folder() { return std::array{"src", "one", "one/nested", "two", "three"}.at(pick(5)); }

  // Values come from small sets, so that earlier states come round again and must hit rightly.
  void edit() {
    const std::string header = cat(any_folder(), "/", std::array{"a.h", "sub/b.h", "c.h"}.at(pick(3)));
    switch (pick(9)) {
      case 0:
      case 1:
      case 2:
        write(header, header.ends_with("a.h")   ? cat("#include \"sub/b.h\"\n#define A ", 1 + pick(2), "\n")
                      : header.ends_with("b.h") ? cat("#define B ", 1 + pick(2), "\n")
                                                : "\n");
        break;
      case 3:
        remove_tree(path(pick(3) == 0 && !header.starts_with("src") ? folder_of(header) : header));
        break;
      case 4:
        folders_.at(pick(2)) = any_folder();
        break;
      case 5:
        macro_ = pick(2);
        break;
      case 6:
        set_variable("CPATH", pick(2) == 0 ? "" : path(any_folder()));
        break;
      case 7:
        as_file_ = !as_file_;
        break;
      default:
        version_ = pick(2);
    }
  }

  Binary ask(const Jit& from, bool behind_large_header) {
    const std::string text =
        cat(behind_large_header ? "#include <large.h>\n" : "",
            "#include \"a.h\"\n#if __has_include(<c.h>)\n#define C 1\n#else\n#define C 0\n#endif\n",
            sized_kernel(cat("4 * (1 + A + 3 * B + 9 * C + 18 * MACRO + 36 * ", version_, ")")));
    return from
        .program(as_file_ ? Source::file(write("src/k.hip", text)) : Source::text(text),
                 {cat("-DMACRO=", macro_), "-I" + path(folders_[0]), "-I" + path(folders_[1]), "-I" + path("base")})
        .compile(target);
  }

  void expect_fresh_results(int steps) {
    write("base/a.h", "#include \"sub/b.h\"\n#define A 0\n");
    write("base/sub/b.h", "#define B 0\n");
    const Jit uncached({.cache_dir = "off", .hiprtc = config.hiprtc, .memory_size = 0});
    int hits = 0;
    for (int step = 0; step < steps; ++step, edit()) {
      const Binary cached = step % 4 == 3 ? ask(Jit(config), is_large_) : ask(jit(), is_large_);
      // A fresh compile cannot be stale, unless it used precompiled includes.
      if (cached.origin() == Origin::kCompiled && step % 8 != 0 && !is_large_) continue;
      const Binary fresh = ask(uncached, false);
      ASSERT_EQ(fresh.origin(), Origin::kCompiled);
      ASSERT_EQ(size_in(cached), size_in(fresh)) << "step " << step;
      ASSERT_TRUE(code_of(cached) == code_of(fresh)) << "step " << step;
      hits += cached.origin() != Origin::kCompiled ? 1 : 0;
    }
    EXPECT_GE(hits, steps / 5);
  }

  bool is_large_ = false;
  std::mt19937 random_{20261225};
  std::array<std::string, 2> folders_{"one", "two"};
  int macro_ = 0;
  int version_ = 0;
  bool as_file_ = true;
};
HIPJIT_INSTANTIATE(Staleness, toolchains());

int steps() { return environment_variable("HIPJIT_TEST_LONG").empty() ? 40 : 1000; }

TEST_P(Staleness, AResultEqualsACompileWithTheCacheOff) { expect_fresh_results(steps()); }

// The large header makes the leading includes worth precompiling, and declares nothing.
TEST_P(Staleness, SoDoesOneWithPrecompiledIncludes) {
  if (!GetParam().label.ends_with("_0")) GTEST_SKIP() << "it is for the first hipRTC";
  write("base/large.h", std::string(100'000, '\n'));
  is_large_ = true;
  expect_fresh_results(steps());
}

}  // namespace
}  // namespace hipjit::test
