// When a stored choice serves, and how it travels.
#include <unistd.h>

#include "hipjit/admin/inspection.h"
#include "hipjit/admin/maintenance.h"
#include "tests/support/tuning.h"

namespace hipjit::test {
namespace {

class StoredChoices : public Sandbox {
 protected:
  void SetUp() override {
    target = Target::parse("host");
    skip_without_compiler();
  }
  void use_files(const std::string& folder) {
    write(folder + "/include/v.h", "#define V 1\n");
    app.source = Source::file(write(folder + "/k.hip", cat("#include <v.h>\n", TunedApplication::kText)));
    app.options = {"-I" + path(folder + "/first"), "-I" + path(folder + "/include")};
  }
  Config deployed() {
    Config other = config;
    other.record.clear();
    other.cache_dir = "off";
    other.packs = {path("all.pack")};
    other.no_compile = true;
    other.tune = TuneMode::kOff;
    return other;
  }

  TunedApplication app;
};

TEST_F(StoredChoices, AreKeptUnderTheIdTheSpaceTheProgramAndTheDevice) {
  app.space = {{"n", {1, 2}}, {"m", {0}}};
  EXPECT_TRUE(app.tunes(config));
  app.space = {{"m", {0}}, {"n", {2, 1}}};
  EXPECT_EQ(app.run(config), 2);
  EXPECT_EQ(app.prepared + app.compiles, 0);
  app.space = {{"n", {2}}};
  EXPECT_TRUE(app.tunes(config));
  app.id = "size/128";
  EXPECT_TRUE(app.tunes(config));
  app.options = {"-DX"};
  EXPECT_TRUE(app.tunes(config));
  app.source = Source::text(cat("// new\n", TunedApplication::kText));
  EXPECT_TRUE(app.tunes(config));
  app.device_name = "host-wave64";
  EXPECT_TRUE(app.tunes(config));
  EXPECT_FALSE(app.tunes(config));
}

TEST_F(StoredChoices, ServeOnlyRequestsThatAskNoMoreThanTheyHad) {
  const auto tunes = [&](const TuneOptions& options) {
    std::atomic<bool> has_tuned = false;
    const auto prepare = [&](const Choice&) -> Trial {
      has_tuned = true;
      return [](const Stream&) {};
    };
    Jit(config).program(app.source).tune(Device::open("host"), "id", {{"n", {1, 2, 3, 4}}}, prepare, options);
    return has_tuned.load();
  };
  const auto passes = [](const Choice&) { return true; };
  EXPECT_TRUE(tunes({.budget = 2}));
  EXPECT_FALSE(tunes({.budget = 1}));
  EXPECT_TRUE(tunes({.budget = 3}));
  EXPECT_TRUE(tunes({.budget = 1, .check = passes}));
  EXPECT_FALSE(tunes({.budget = 3})) << "the checked choice has not replaced it";
  EXPECT_TRUE(tunes({.budget = 4}));
  EXPECT_FALSE(tunes({.budget = 1000})) << "all have been tried";
  EXPECT_TRUE(tunes({.cold_cache = true}));

  maintenance::pack(Jit(config), path("all.pack"), {});
  config = deployed();
  EXPECT_FALSE(tunes({.budget = 1, .check = passes}));
  EXPECT_FALSE(tunes({}));
  EXPECT_THAT(FAILURE(kNotCached, tunes({.check = passes})),
              testing::AnyOf(HasSubstr("no check"), HasSubstr("the best of 1")));
}

TEST_F(StoredChoices, DependOnWhatTheLosersReadEvenIfTheyDidNotCompile) {
  const Source source = Source::file(
      write("k.hip", "#if n == 1\n#include \"1.h\"\n#elif n == 2\n#include \"2.h\"\n#endif\n__global__ void k() {}"));
  const auto tunes = [&] {
    const Jit jit(config);
    const Device device = Device::open("host");
    std::atomic<bool> has_tuned = false;
    const auto prepare = [&](const Choice& choice) -> Trial {
      has_tuned = true;
      const auto kernel = jit.program(source, choice.macros()).kernel<void()>(device, "k");
      return [kernel](const Stream& on) { kernel.launch({.stream = on}); };
    };
    jit.program(source).tune(device, "id", {{"n", {0, 1, 2}}}, prepare,
                             {.check = [](const Choice& c) { return c["n"] == 0; }});
    return has_tuned.load();
  };
  write("1.h", "\n");
  write("2.h", "#error not yet\n");
  EXPECT_TRUE(tunes());
  EXPECT_FALSE(tunes());
  write("1.h", "// faster\n");
  EXPECT_TRUE(tunes());
  write("2.h", "\n");
  EXPECT_TRUE(tunes());
  EXPECT_FALSE(tunes());
}

TEST_F(StoredChoices, HoldForAsLongAsTheWinnersCodeWouldHit) {
  use_files("a");
  EXPECT_TRUE(app.tunes(config));
  use_files("moved");
  EXPECT_FALSE(app.tunes(config));
  write("moved/include/v.h", "#define V 22\n");
  config.tune = TuneMode::kOff;
  EXPECT_THAT(FAILURE(kNotCached, app.run(config)), AllOf(HasSubstr("size/64"), HasSubstr("v.h")));
  config.tune = TuneMode::kOn;
  EXPECT_TRUE(app.tunes(config));
  write("moved/first/v.h", "#define V 3\n");
  EXPECT_TRUE(app.tunes(config));
  EXPECT_FALSE(app.tunes(config));
}

TEST_F(StoredChoices, DependOnOtherProgramsThatTheWinnerLaunches) {
  const Device device = Device::open("host");
  const auto tunes = [&] {
    const Jit jit(config);
    const Program linked = jit.program(Source::text("__device__ void f(); __global__ void k() { f(); }"))
                               .link({jit.program(Source::file(path("f.hip")))});
    const auto early = linked.kernel<void()>(device, "k");  // it is loaded before tuning begins
    bool has_tuned = false;
    jit.program(app.source).tune(device, "id", {{"n", {1}}}, [&](const Choice&) -> Trial {
      has_tuned = true;
      return [&](const Stream& on) { early.launch({.stream = on}); };
    });
    return has_tuned;
  };
  write("f.h", "\n");
  write("f.hip", "#include \"f.h\"\n__device__ void f() {}");
  EXPECT_TRUE(tunes());
  EXPECT_FALSE(tunes());
  write("f.h", "// new\n");
  EXPECT_TRUE(tunes());
  write("f.hip", "__device__ void f() {}");
  EXPECT_TRUE(tunes());
  EXPECT_FALSE(tunes());
}

TEST_F(StoredChoices, AreNotMadeForCodeThatCannotBeCached) {
  app.source = Source::text(cat("const char* built = __TIME__;\n", TunedApplication::kText));
  EXPECT_TRUE(app.tunes(config));
  EXPECT_THAT(take_log(), testing::Contains(HasSubstr("'size/64' is tuned again for each Program")));
  EXPECT_TRUE(app.tunes(config));
}

TEST_F(StoredChoices, DependOnTheKernelsOfAGraphAndAreMadeOnceForAProgramThatIsOutOfDate) {
  use_files("a");
  const Device device = Device::open("host");
  const auto tunes = [&](const Program& program) {
    const auto kernel = program.kernel<void()>(device, "k<1>");
    const Stream stream(device);
    const GraphExec graph = Graph::capture(stream, [&] { kernel.launch({.stream = stream}); }).instantiate();
    bool has_tuned = false;
    program.tune(device, "id", {{"n", {1}}}, [&](const Choice&) -> Trial {
      has_tuned = true;
      return [&](const Stream& on) { graph.launch(on); };
    });
    return has_tuned;
  };
  const Program old = Jit(config).program(app.source, app.options);
  EXPECT_TRUE(tunes(old));
  write("a/include/v.h", "#define V 22\n");
  EXPECT_TRUE(tunes(old));
  EXPECT_FALSE(tunes(old));
  EXPECT_TRUE(tunes(Jit(config).program(app.source, app.options)));
}

// Each candidate is another Program, with an include folder and a header of its own.
class ChoicesByMacro : public StoredChoices {
 protected:
  ~ChoicesByMacro() override { EXPECT_EQ(chdir(start_.c_str()), 0); }

  void enter_checkout(const std::string& name, const std::string& header) {
    for (const char* file : {"1.h", "2.h"}) write(cat(name, "/include/", file), header);
    ASSERT_EQ(chdir(path(name).c_str()), 0);
  }
  int choose(const Config& settings, int winner) {
    const Jit jit(settings);
    const Device device = Device::open("host");
    const Source source =
        Source::text("#if n == 1\n#include <1.h>\n#else\n#include <2.h>\n#endif\n__global__ void k() {}");
    const auto prepare = [&](const Choice& choice) -> Trial {
      const auto kernel = jit.program(source, {choice.macros()[0], "-Iinclude"}).kernel<void()>(device, "k");
      return [kernel](const Stream& on) { kernel.launch({.stream = on}); };
    };
    return jit.program(source).tune(device, "id", {{"n", {1, 2}}}, prepare,
                                    {.check = [&](const Choice& choice) { return choice["n"] == winner; }})["n"];
  }

 private:
  std::string start_ = working_directory();
};

TEST_F(ChoicesByMacro, CheckTheHeadersOfTheirOwnCheckout) {
  enter_checkout("first", "// one\n");
  EXPECT_EQ(choose(config, 1), 1);
  enter_checkout("same", "// one\n");
  EXPECT_EQ(choose(config, 2), 1);
  enter_checkout("other", "// two\n");
  EXPECT_EQ(choose(config, 2), 2);
}

TEST_F(ChoicesByMacro, ReplaceOneThatReadOtherHeadersInTheCacheAndInARecord) {
  enter_checkout("first", "\n");
  config.record = path("record");
  EXPECT_EQ(choose(config, 1), 1);
  config.tune = TuneMode::kAgain;
  EXPECT_EQ(choose(config, 2), 2);
  config.record.clear();
  EXPECT_THAT(inspection::choices(Jit(config), ""), SizeIs(1));
  EXPECT_THAT(Jit(config).warm(path("record/manifest.json"), {.pack = path("all.pack")}).failures, IsEmpty());
  EXPECT_EQ(choose(deployed(), 0), 2);
}

TEST_F(StoredChoices, FollowTheSetting) {
  set_variable("HIPJIT_TUNE", "sometimes");
  EXPECT_THAT(FAILURE(kInvalidArgument, Config::from_environment()), HasSubstr("on, again or off"));
  set_variable("HIPJIT_TUNE", "off");
  config.tune = Config::from_environment().tune;
  EXPECT_THAT(FAILURE(kNotCached, app.run(config)), HasSubstr("HIPJIT_TUNE is off"));
  config.tune = TuneMode::kOn;
  EXPECT_EQ(app.run(config), 2);
  app.winner = 1;
  EXPECT_EQ(app.run(config), 2);
  config.tune = TuneMode::kAgain;
  EXPECT_EQ(app.run(config), 1);
  config.tune = TuneMode::kOff;
  EXPECT_EQ(app.run(config), 1) << "the new choice has replaced the old";
}

TEST_F(StoredChoices, AreMadeOnceByProcessesThatAskAtOnce) {
  std::vector<int> children(6);
  for (int& child : children) child = start_child([&] { return app.tunes(config) ? 1 : 0; });
  std::ranges::transform(children, children.begin(), wait_for);
  EXPECT_THAT(children, testing::UnorderedElementsAre(1, 0, 0, 0, 0, 0));
}

TEST_F(StoredChoices, TravelInAPackOfTheCacheAndAreNotListedAsCode) {
  use_files("a");
  app.run(config);
  maintenance::pack(Jit(config), path("all.pack"), {});
  EXPECT_THAT(Catalog::pack(path("all.pack")).list(), SizeIs(2));
  remove_tree(path("a/include"));
  EXPECT_EQ(app.run(deployed()), 2);
}

TEST_F(StoredChoices, AreRecordedWithTheWinnerAndNotTheLosers) {
  use_files("a");
  for (const char* run : {"tuning", "stored"}) {
    config.record = path(run);
    app.run(config);
    Config builder = config;
    builder.record.clear();
    builder.cache_dir = path(cat(run, " builder"));
    const WarmReport report = Jit(builder).warm(config.record + "/manifest.json", {.pack = path("all.pack")});
    EXPECT_THAT(report.failures, IsEmpty());
    EXPECT_EQ(report.total, 1);
    EXPECT_EQ(app.run(deployed()), 2);
    EXPECT_FALSE(app.tunes(builder));
  }
}

TEST_F(StoredChoices, OfTwoProgramsThatDifferInAHeaderBothGoIntoAPack) {
  config.record = path("record");
  for (const int n : {1, 2}) {
    use_files(cat(n));
    write(cat(n, "/include/v.h"), cat("#define V ", n, "\n"));
    app.winner = n;
    app.run(config);
  }
  config.record.clear();
  EXPECT_THAT(Jit(config).warm(path("record/manifest.json"), {.pack = path("all.pack")}).failures, IsEmpty());
  EXPECT_THAT(take_log(), testing::Contains(HasSubstr("give each source a tag")));
  EXPECT_EQ(app.run(deployed()), 2);
  use_files("1");
  EXPECT_EQ(app.run(deployed()), 1);
  remove_tree(path("1/include"));
  FAILURE(kNotCached, app.run(deployed()));
}

TEST_F(StoredChoices, AreRecordedWithAKernelThatALoserAskedForAndTheWinnerLaunched) {
  config.record = path("record");
  config.jobs = 1;
  const Device device = Device::open("host");
  const Program program = Jit(config).program(Source::text("__global__ void k() {}"));
  std::optional<Kernel<void()>> kept;
  int first = 0;
  const auto prepare = [&](const Choice& choice) -> Trial {
    if (!kept) {
      kept = program.kernel<void()>(device, "k");
      first = choice["n"];
    }
    return [&](const Stream& on) { kept->launch({.stream = on}); };
  };
  program.tune(device, "id", app.space, prepare, {.check = [&](const Choice& each) { return each["n"] != first; }});
  config.record.clear();
  EXPECT_EQ(Jit(config).warm(path("record/manifest.json")).total, 1);
}

TEST_F(StoredChoices, ThatAreDamagedInARecordAreNamed) {
  const std::string manifest = write("record/manifest.json", R"({"programs": []})");
  write("record/manifest.json.d/0123.choice", "cut short");
  EXPECT_THAT(FAILURE(kInvalidArgument, Jit(config).warm(manifest)), HasSubstr("0123.choice is damaged"));
}

}  // namespace
}  // namespace hipjit::test
