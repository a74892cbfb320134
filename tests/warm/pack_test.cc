// Where packs come from: folders, memory and the program itself.
#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <random>

#include "hipjit/admin/maintenance.h"
#include "hipjit/artifact/key.h"
#include "hipjit/cache/pack/item_table.h"
#include "hipjit/cache/pack/packing.h"
#include "tests/support/tuning.h"

namespace hipjit::test {
namespace {

class Packs : public Sandbox {
 protected:
  void SetUp() override { skip_without_compiler(); }

  static Source kernel(int size) { return Source::text(sized_kernel(cat(size))); }
  // Returns its bytes.
  std::string make_pack(const std::string& name, int size) {
    const Jit jit(config);
    maintenance::clear(jit);
    jit.program(kernel(size)).compile(target);
    maintenance::pack(jit, path(name), {});
    return read_file(path(name));
  }
  bool has(Config deployed, int size) {
    deployed.cache_dir = "off";
    deployed.log_sink = config.log_sink;
    const auto binary = Jit(deployed).program(kernel(size)).lookup(target);
    return binary && binary->origin() == Origin::kPack && size_in(*binary) == static_cast<unsigned>(size);
  }
  static std::span<const std::byte> view(const std::string& bytes) { return std::as_bytes(std::span(bytes)); }
};

TEST_F(Packs, AreFoundInAFolderByTheirSuffix) {
  make_pack("all packs/a.pack", 4);
  make_pack("all packs/b.pack", 8);
  make_pack("all packs/c.pack.old", 12);
  write("all packs/._a.pack", "what macOS leaves in an archive");
  const Config deployed{.packs = {path("all packs")}};
  EXPECT_TRUE(has(deployed, 4) && has(deployed, 8));
  EXPECT_FALSE(has(deployed, 12));
  EXPECT_THAT(take_log(), IsEmpty());
}

TEST_F(Packs, TakeTheCurrentCompilersEntryAfterAnUpgradeAndKeepWhatItHasNotCompiled) {
  const Jit jit(config);
  const auto as_of_old_compiler = [&](int size) {
    auto entry = std::make_shared<Entry>(entry_of(jit.program(kernel(size)).compile(target)));
    entry->compiler = digest_of("an older compiler");
    entry->key = entry_key(*entry);
    entry->code += '\0';
    return entry;
  };
  Log log(config);
  pack_entries(path("old.pack"), {as_of_old_compiler(4), as_of_old_compiler(8)}, log);
  make_pack("new.pack", 4);
  maintenance::pack(jit, path("both.pack"), {path("old.pack"), path("new.pack")});
  EXPECT_THAT(take_log(), IsEmpty());
  EXPECT_TRUE(has({.packs = {path("both.pack")}}, 8));
  Config deployed = config;
  deployed.cache_dir = "off";
  deployed.packs = {path("both.pack")};
  EXPECT_EQ(entry_of(Jit(deployed).program(kernel(4)).lookup(target).value()).key,
            entry_of(jit.program(kernel(4)).compile(target)).key);
  deployed.packs = {path("old.pack"), path("new.pack")};
  EXPECT_THAT(Jit(deployed).program(kernel(4)).why(target).reasons, ElementsAre(HasSubstr("release of hipjit")));
}

TEST_F(Packs, ServeFromMemoryAtAnyAlignmentAndAreCheckedThere) {
  const std::string shifted = "x" + make_pack("a.pack", 4);
  EXPECT_TRUE(has({.packs_in_memory = {view(shifted).subspan(1)}}, 4));
  std::string flipped = shifted.substr(1);
  flipped[flipped.size() - 50] ^= 1;
  for (const std::string& bad : {flipped, shifted.substr(1, 500), std::string()}) {
    EXPECT_TRUE(has({.packs_in_memory = {view(bad), view(shifted).subspan(1)}}, 4));
    EXPECT_THAT(take_log(), ElementsAre(HasSubstr("packs_in_memory[0] is damaged")));
  }
}

TEST_F(Packs, ThatAreEmbeddedServeEveryJitUntilTheyAreUnloaded) {
  const std::string bytes = make_pack("a.pack", 4);
  {
    const detail::EmbeddedPack embedded(view(bytes).data(), view(bytes).data() + bytes.size());
    EXPECT_TRUE(has({}, 4));
  }
  EXPECT_FALSE(has({}, 4));
}

TEST_F(Packs, ThatAreEmbeddedKeepTheirLibraryLoadedWhileAJitHasThem) {
  const std::size_t size = make_pack("a.pack", 4).size();
  const std::string plugin = path("plugin.so");
  const std::string source =
      write("plugin.cc", cat(R"(asm(".section .rodata\n.globl pack\npack: .incbin \")", path("a.pack"), R"(\"");)"));
  if (!output_of({"c++", "-shared", source, "-o", plugin})) GTEST_SKIP() << "there is no C++ compiler";
  void* library = dlopen(plugin.c_str(), RTLD_NOW);
  const auto* bytes = static_cast<const std::byte*>(dlsym(library, "pack"));
  std::optional<Jit> jit;
  {
    const detail::EmbeddedPack embedded(bytes, bytes + size);
    jit.emplace(Config{.cache_dir = "off"});
  }
  dlclose(library);
  EXPECT_EQ(jit->program(kernel(4)).compile(target).origin(), Origin::kPack);
  jit.reset();
  EXPECT_EQ(dlopen(plugin.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST_F(Packs, InTheirThousandsLeaveTheApplicationItsDescriptors) {
  const std::string bytes = make_pack("packs/0.pack", 4);
  for (int i = 1; i < 1100; ++i) write(cat("packs/", i, ".pack"), bytes);
  make_pack("packs/z.pack", 8);
  EXPECT_EQ(in_child([&] {
              const rlimit limit{.rlim_cur = 256, .rlim_max = 256};
              setrlimit(RLIMIT_NOFILE, &limit);
              config.packs = {path("packs")};
              const Jit jit(config);
              EXPECT_EQ(jit.program(kernel(8)).compile(target).origin(), Origin::kPack);
              EXPECT_EQ(jit.program(kernel(12)).compile(target).origin(), Origin::kCompiled);
              EXPECT_THAT(take_log(), IsEmpty());
              return 0;
            }),
            0);
}

TEST_F(Packs, OfTwoLibrariesThatDifferOnlyInAbsentHeadersMissForEveryTarget) {
  const std::string text = "#include <config.h>\n" + sized_kernel("SIZE");
  for (const int size : {4, 8}) {
    write(cat(size, "/k.hip"), text);
    write(cat(size, "/include/config.h"), cat("#define SIZE ", size));
    const std::string manifest =
        write(cat(size, "/m.json"), R"({"programs": {"source": "k.hip", "include_dirs": "include"}})");
    const WarmOptions options{.targets = {size == 4 ? "gfx90a" : "gfx1030"},
                              .pack = path(cat("packs/", size, ".pack"))};
    EXPECT_THAT(Jit(config).warm(manifest, options).failures, IsEmpty());
  }
  const auto ask = [&](const std::string& packs, const std::string& folder) {
    const Jit jit({.cache_dir = "off", .packs = {path(packs)}, .no_compile = true});
    return size_in(jit.program(Source::text(text), {"-I", path(folder)}).compile(target));
  };
  EXPECT_EQ(ask("packs/4.pack", "absent"), 4);
  EXPECT_EQ(ask("packs", "4/include"), 4);
  EXPECT_THAT(FAILURE(kNotCached, ask("packs", "absent")), AllOf(HasSubstr("config.h"), HasSubstr("tag")));
}

TEST_F(Packs, MissWhenTheUsersHeaderInUsrLocalChanges) {
  constexpr int kCannotMount = 77;
  const int status = in_child([&] {
    if (unshare(CLONE_NEWNS) != 0 || mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("private", "/usr/local/include", "tmpfs", 0, nullptr) != 0)
      return kCannotMount;
    const auto ask = [&](int size) {
      write_file("/usr/local/include/mylib.h", cat("#define SIZE ", size));
      return Jit(config)
          .program(Source::text(
              "#include <mylib.h>\n#if __has_include(<optional.h>)\n#undef SIZE\n#define SIZE 16\n#endif\n" +
              sized_kernel("SIZE")))
          .compile(Target::parse("host"));
    };
    ask(4);
    maintenance::pack(Jit(config), path("k.pack"), {});
    config.packs = {path("k.pack")};
    EXPECT_EQ(size_in(ask(8)), 8);
    EXPECT_EQ(ask(4).origin(), Origin::kPack);
    write_file("/usr/local/include/optional.h", "");
    EXPECT_EQ(size_in(ask(4)), 16);
    return 0;
  });
  if (status == kCannotMount) GTEST_SKIP() << "it needs the privilege to mount";
  EXPECT_EQ(status, 0);
}

TEST(PackedHeaders, AreExemptFromChecksOnlyIfTheyAreTheVendorsOrTheSystems) {
  const auto is_checked = [](std::uint32_t root, const char* path) {
    return is_users({.root = root, .path = path, .kind = Dependency::Kind::kFile, .digest = {}});
  };
  EXPECT_TRUE(is_checked(kCompilerRoot, "include/mylib/a.h") &&
              is_checked(kNoRoot, "/usr/local/include/texture_utils.h"));
  EXPECT_FALSE(is_checked(kCompilerRoot, "include/hip/hip_fp16.h") ||
               is_checked(kCompilerRoot, "lib/clang/19/stdint.h"));
  EXPECT_FALSE(is_checked(kNoRoot, "/usr/include/stdio.h") || is_checked(kNoRoot, "/usr/local/include/rocprim/a.hpp"));
}

TEST_F(Packs, HoldTheExampleManifestInHalfOfItsCodesSize) {
  ASSERT_THAT(Jit(config).warm(kKernels + "/manifest.json", {.pack = path("all.pack")}).failures, IsEmpty());
  std::uint64_t code = 0;
  for (const EntryInfo& entry : Catalog::pack(path("all.pack")).list()) code += entry.size;
  EXPECT_LT(status_of(path("all.pack"))->identity.size, code / 2);
}

TEST_F(Packs, InAFolderKeepAChoiceOnlyWhileTheyAreTheSame) {
  TunedApplication app;
  const auto pack_candidates = [&] {
    write("k.hip", TunedApplication::kText);
    const std::string manifest =
        write("m.json", R"({"targets": "host", "programs": [{"source": "k.hip", "names": "k<1>"},
                                                     {"source": "k.hip", "names": "k<2>"}]})");
    ASSERT_THAT(Jit(config).warm(manifest, {.pack = path("packs/a.pack")}).failures, IsEmpty());
  };
  pack_candidates();
  config.packs = {path("packs")};
  EXPECT_TRUE(app.tunes(config));
  EXPECT_FALSE(app.tunes(config));
  remove_tree(path("packs/a.pack"));
  EXPECT_TRUE(app.tunes(config));
}

TEST(ItemTable, GivesBackItsItemsAndSurvivesAnyDamage) {
  std::map<std::string, std::string> items;
  for (std::size_t i = 0; i < 700; ++i)
    items[std::string(ItemKey(ItemKind::kEntry, digest_of(cat(i))))] = std::string(i % 50, 'v');
  const std::string body = make_item_table(items);
  for (const auto& [key, value] : items) EXPECT_EQ(ItemTable(PackBody(body)).value(key), value);
  EXPECT_EQ(ItemTable(PackBody(body)).value(ItemKey(ItemKind::kIndex, {})), std::nullopt);
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string damaged = body.substr(0, round % 4 == 0 ? random() % body.size() : body.size());
    for (int i = 0; i < 200 && !damaged.empty(); ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    ItemTable table{PackBody(damaged)};
    for (const std::string& key : table.keys()) {
      const std::string_view value = table.value(key).value_or(damaged);
      EXPECT_TRUE(value.begin() >= damaged.data() && value.end() <= damaged.data() + damaged.size());
    }
  }
}

}  // namespace
}  // namespace hipjit::test
