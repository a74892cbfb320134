// What a release stored must open, whole, in every later one. Never change the files in released/: add a folder for
// each new format version, and a migration for the old ones.
#include "hipjit/admin/inspection.h"
#include "hipjit/admin/refresh.h"
#include "hipjit/artifact/choice.h"
#include "hipjit/artifact/codec.h"
#include "hipjit/artifact/key.h"
#include "hipjit/cache/history.h"
#include "tests/cache/fixture.h"

namespace hipjit::test {
namespace {

const std::string kVersion1 = "tests/cache/released/1";
const std::string kVersion2 = "tests/cache/released/2";
const std::string kVersion3 = "tests/cache/released/3";

class WithReleasedCache : public Sandbox {
 protected:
  explicit WithReleasedCache(const std::string& version) {
    for (const std::string& name : list_folder(version + "/cache")) {
      const std::string file = cat(version, "/cache/", name);
      if (is_regular_file(file)) write("cache/" + name, read_file(file));
    }
  }

  static Strings kernels_in(const Catalog& catalog) {
    Strings found;
    for (const EntryInfo& info : catalog.list()) {
      const Binary binary = catalog.get(info.key);
      EXPECT_EQ(binary.code().size(), info.size);
      for (const KernelInfo& kernel : binary.kernels()) {
        found.push_back(cat(info.source, ": ", kernel.name, " ", kernel.arguments.at(0).type));
      }
    }
    return found;
  }
};

class Released : public WithReleasedCache {
 protected:
  Released() : WithReleasedCache(kVersion1) {}

  static void expect_whole(const Catalog& catalog) {
    Strings found;
    for (const EntryInfo& info : catalog.list()) {
      const Binary binary = catalog.get(info.key);
      const Entry& entry = entry_of(binary);
      EXPECT_EQ(program_key(decode_key_inputs(entry.key_inputs)), entry.program);
      for (const KernelInfo& kernel : info.kernels)
        found.push_back(cat(info.target, " ", kernel.name, " ", kernel.shared_bytes));
    }
    EXPECT_THAT(found, testing::UnorderedElementsAre("gfx90a fill<float> 64", "gfx90a fill<double> 128",
                                                     "gfx90a plain 0", "gfx90a plain 0"));
  }
};

TEST_F(Released, ACacheOpensWholeAndTakesMore) {
  expect_whole(Catalog::cache(config));
  EXPECT_EQ(Catalog::cache(config).stats().counters.compiles, 3);
  for (const EntryInfo& info : Catalog::cache(config).list()) {
    EXPECT_EQ(entry_key(entry_of(Catalog::cache(config).get(info.key))).hex(), info.key);
  }
  skip_without_compiler();
  if (IsSkipped()) return;
  const Jit jit(config);
  EXPECT_TRUE(made_up::store(jit, 1));
  EXPECT_EQ(maintenance::verify(jit).entries, 4);
  EXPECT_THAT(take_log(), IsEmpty());
}

TEST_F(Released, APackServesFromMemory) {
  const std::string bytes = read_file(kVersion1 + "/kernels.pack");
  const Jit jit({.cache_dir = "off",
                 .no_compile = true,
                 .hiprtc = "/none",
                 .packs_in_memory = {std::as_bytes(std::span(bytes))}});
  const WarmReport report = jit.warm(kVersion1 + "/manifest.json");
  EXPECT_THAT(report.failures, IsEmpty());
  EXPECT_GT(report.cached, 0);
}

TEST_F(Released, APackServesItsManifestWithNoCompiler) {
  expect_whole(Catalog::pack(kVersion1 + "/kernels.pack"));
  const Jit jit({.cache_dir = "off", .packs = {kVersion1 + "/kernels.pack"}, .no_compile = true, .hiprtc = "/none"});
  const WarmReport report = jit.warm(kVersion1 + "/manifest.json");
  EXPECT_THAT(report.failures, IsEmpty());
  EXPECT_EQ(report.cached, 4);
}

TEST_F(Released, ABatchInAPackServesEachOfItsNamesAfterItIsPackedAgain) {
  maintenance::pack(Jit(config), path("again.pack"), {});
  const Jit jit({.cache_dir = "off", .packs = {path("again.pack")}, .no_compile = true, .hiprtc = "/none"});
  EXPECT_THAT(Catalog::pack(path("again.pack")).list({.name = "fill"}), SizeIs(1));
  EXPECT_EQ(jit.warm(kVersion1 + "/manifest.json").cached, 4);
}

// What hipjit 1.1 stored of a run that tuned fill.hip, generated a kernel and linked another.
class Released2 : public WithReleasedCache {
 protected:
  Released2() : WithReleasedCache(kVersion2) {}

  // With no path, in the cache.
  void expect_the_choice(const std::string& pack) {
    const std::vector<EntryPtr> stored = inspection::choices(Jit(config), pack);
    ASSERT_EQ(stored.size(), 1);
    const StoredChoice choice = choice_in(*stored[0]);
    EXPECT_EQ(choice.id, "64 ints");
    EXPECT_EQ(describe_candidate(choice.axes, choice.best.values), "each=4");
    EXPECT_EQ(describe_candidate(choice.axes, choice.runner_up.value().values), "each=1");
    EXPECT_EQ(choice.timed, 2);
  }

  const Strings recorded_kernels = {"fill.hip: fill<4> int*", "scale-v1: scale float", "source.hip: apply float *",
                                    "source.hip + source.hip: apply float *"};
};

TEST_F(Released2, ACacheOpensWholeWithItsSourcesAndItsChoice) {
  const Catalog cache = Catalog::cache(config);
  EXPECT_THAT(kernels_in(cache), testing::IsSupersetOf(recorded_kernels));
  expect_the_choice("");
  const Jit jit(config);
  const std::vector<EntryInfo> filling = cache.list({.name = "fill"});
  ASSERT_EQ(filling.size(), 2);
  EXPECT_EQ(inspection::source_of(jit, cache.get(filling[0].key)), read_file(kVersion2 + "/fill.hip"));
  EXPECT_EQ(cache.list({.name = "scale"}).at(0).id, "scale-v1");
  EXPECT_EQ(maintenance::verify(jit).entries, 7);
  EXPECT_THAT(take_log(), IsEmpty());
}

TEST_F(Released2, APackServesItsRecordWithNoCompiler) {
  const std::string pack = kVersion2 + "/kernels.pack";
  EXPECT_THAT(kernels_in(Catalog::pack(pack)), testing::UnorderedElementsAreArray(recorded_kernels));
  expect_the_choice(pack);
  const Jit jit({.cache_dir = "off", .packs = {pack}, .no_compile = true, .hiprtc = "/none"});
  const WarmReport report = jit.warm(kVersion2 + "/record/manifest.json");
  EXPECT_THAT(report.failures, IsEmpty());
  EXPECT_EQ(report.cached, 3);
}

TEST_F(Released2, ARecordIsPackedAgainWithItsChoice) {
  skip_without_compiler();
  if (IsSkipped()) return;
  if (!can_give_bitcode()) GTEST_SKIP() << "this hipRTC has no hiprtcGetBitcode";
  const std::string pack = config.cache_dir + ".pack";
  EXPECT_THAT(Jit(config).warm(kVersion2 + "/record/manifest.json", {.pack = pack}).failures, IsEmpty());
  EXPECT_THAT(kernels_in(Catalog::pack(pack)), testing::UnorderedElementsAreArray(recorded_kernels));
  expect_the_choice(pack);
}

// What hipjit 1.2 stored of a run that compiled a text with a header in memory, generated a kernel and tuned a third.
class Released3 : public WithReleasedCache {
 protected:
  Released3() : WithReleasedCache(kVersion3) {}

  // With no path, in the cache.
  void expect_the_choice(const std::string& pack) {
    const std::vector<EntryPtr> stored = inspection::choices(Jit(config), pack);
    ASSERT_EQ(stored.size(), 1);
    const StoredChoice choice = choice_in(*stored[0]);
    EXPECT_EQ(describe_candidate(choice.axes, choice.best.values), "each=1");
    EXPECT_EQ(choice.timed, 2);
  }

  const Strings recorded_kernels = {"scale-v1: scale float", "source.hip: bump int *", "source.hip: fill<1> int*"};
};

TEST_F(Released3, ACacheOpensWholeWithItsChoiceAndItsHistory) {
  const Catalog cache = Catalog::cache(config);
  EXPECT_THAT(kernels_in(cache), testing::IsSupersetOf(recorded_kernels));
  expect_the_choice("");
  EXPECT_EQ(maintenance::verify(Jit(config)).entries, 5);
  const std::string histories = kVersion3 + "/cache/cache.histories";
  const std::string name = list_folder(histories).at(0);
  const History::Keys asked = decode_history(name, read_file(join_path(histories, name)));
  ASSERT_EQ(asked.size(), 4);
  EXPECT_EQ(asked[0].hex(), cache.list({.name = "bump"}).at(0).key);
  EXPECT_THAT(take_log(), IsEmpty());
}

TEST_F(Released3, ItsRequestsAreRepeatedForThisCompiler) {
  skip_without_compiler();
  if (IsSkipped()) return;
  const maintenance::RefreshReport report = maintenance::refresh(Jit(config), [](const WarmReport&) {});
  EXPECT_THAT(report.skipped, ElementsAre(testing::Pair(HasSubstr("a tuning choice"), 1)));
  EXPECT_THAT(report.requests.failures, IsEmpty());
  config.no_compile = true;
  EXPECT_EQ(Jit(config).warm(kVersion3 + "/record/manifest.json").cached, 3);
}

TEST_F(Released3, APackServesItsRecordWithNoCompiler) {
  const std::string pack = kVersion3 + "/kernels.pack";
  EXPECT_THAT(kernels_in(Catalog::pack(pack)), testing::UnorderedElementsAreArray(recorded_kernels));
  expect_the_choice(pack);
  const Jit jit({.cache_dir = "off", .packs = {pack}, .no_compile = true, .hiprtc = "/none"});
  const WarmReport report = jit.warm(kVersion3 + "/record/manifest.json");
  EXPECT_THAT(report.failures, IsEmpty());
  EXPECT_EQ(report.cached, 3);
}

}  // namespace
}  // namespace hipjit::test
