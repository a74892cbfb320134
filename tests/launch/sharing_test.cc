// The Programs of one Jit share what they load.
#include "hipjit/base/access.h"
#include "hipjit/launch/module.h"
#include "tests/launch/backends.h"
#include "tests/support/made_up.h"

namespace hipjit::test {
namespace {

class Sharing : public Backend {
 protected:
  using Store = void(int*);

  static Source storing(const std::string& value, const std::string& before = "") {
    return Source::text(cat(before, "\nextern \"C\" __global__ void k(int* p) { *p = ", value, "; }"));
  }
  static std::weak_ptr<const void> loaded(const Module& module) { return detail::Access::state(module)->loader(); }
  int result_of(const Program& program) {
    const Buffer<int> out(device(), std::vector{0});
    program.kernel<Store>(device(), "k").launch({}, out.data());
    return out.download()[0];
  }
};
HIPJIT_ON_EACH_BACKEND(Sharing);

TEST_P(Sharing, EqualProgramsLoadAModuleOnce) {
  const std::weak_ptr<const void> first = loaded(jit().program(storing("1")).module(device()));
  const Module second = jit().program(storing("1")).module(device());
  EXPECT_EQ(first.lock(), loaded(second).lock());
  EXPECT_EQ(second.binary().origin(), Origin::kMemory);
  const auto kernel = [&] { return jit().program(storing("1")).kernel<Store>(device(), "k"); };
  const auto held = kernel();
  EXPECT_EQ(kernel().native(), held.native());
  EXPECT_EQ(jit().counters().memory_hits, 3);
  FAILURE(kSignatureMismatch, jit().program(storing("1")).kernel<void(int*, int)>(device(), "k"));
}

TEST_P(Sharing, AModulesBinaryLastsAsLongAsItsProgram) {
  const Program first = jit().program(storing("1"));
  const Program second = jit().program(storing("1"));
  const Binary* compiled = &first.module(device()).binary();
  const Binary* found = &second.module(device()).binary();
  EXPECT_EQ(&second.module(device()).binary(), found);
  EXPECT_EQ(compiled->origin(), Origin::kCompiled);
  EXPECT_EQ(found->origin(), Origin::kMemory);
}

TEST_P(Sharing, ProgramsThatDifferInAnyWayDoNot) {
  const auto generated = [](const std::string& id, int value) {
    return Source::generated(id,
                             [value] { return cat("extern \"C\" __global__ void k(int* p) { *p = ", value, "; }"); });
  };
  const Source included = storing("VALUE", "#include \"v.h\"");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(result_of(jit().program(storing("VALUE"), {"-DVALUE=1"})), 1);
    EXPECT_EQ(result_of(jit().program(storing("VALUE"), {"-DVALUE=2"})), 2);
    EXPECT_EQ(result_of(jit().program(included.with_header("v.h", "#define VALUE 3"))), 3);
    EXPECT_EQ(result_of(jit().program(included.with_header("v.h", "#define VALUE 4"))), 4);
    EXPECT_EQ(result_of(jit().program(generated("a", 5))), 5);
    EXPECT_EQ(result_of(jit().program(generated("b", 6))), 6);
    EXPECT_EQ(result_of(jit().program(generated("b", 7).with_tag("2"))), 7);
  }
  EXPECT_EQ(jit().counters().compiles, 7);
}

TEST_P(Sharing, ANewProgramSeesAnEditedHeaderAndAnOldOneDoesNot) {
  const auto program = [&] { return jit().program(storing("VALUE", "#include <v.h>"), {"-I" + path("")}); };
  write("v.h", "#define VALUE 1\n");
  const Program old = program();
  EXPECT_EQ(result_of(old), 1);
  EXPECT_EQ(program().kernel(device(), "k").native(), old.kernel(device(), "k").native());
  write("v.h", "#define VALUE 2\n");
  EXPECT_EQ(result_of(program()), 2);
  EXPECT_EQ(result_of(old), 1);
}

TEST_P(Sharing, ANewProgramSeesAHeaderThatHasAppeared) {
  const Source source =
      storing("VALUE", "#if __has_include(<new.cfg>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif");
  EXPECT_EQ(result_of(jit().program(source, {"-I" + path("")})), 1);
  write("new.cfg", "\n");
  EXPECT_EQ(result_of(jit().program(source, {"-I" + path("")})), 2);
}

TEST_P(Sharing, EachProgramHasDeviceVariablesOfItsOwn) {
  const Source counting = storing("++count", "__device__ int count;");
  const Program first = jit().program(counting);
  EXPECT_EQ(result_of(first), 1);
  EXPECT_EQ(result_of(jit().program(counting)), 1);
  EXPECT_EQ(result_of(first), 2);
}

TEST_P(Sharing, KeepsTheModulesThatWereUsedLastWithinTheBound) {
  config.memory_size = 1 << 20;
  const Jit bounded(config);
  made_up::store_copies(bounded, bounded.program(storing("7")).compile(device().target()), device().target(), 100);
  std::vector<std::weak_ptr<const void>> modules;
  for (int number = 0; number < 100; ++number) {
    const Program program = bounded.program(made_up::copy_source(number));
    EXPECT_EQ(result_of(program), 7);
    EXPECT_EQ(result_of(bounded.program(made_up::copy_source(0))), 7);
    modules.push_back(loaded(program.module(device())));
  }
  EXPECT_FALSE(modules.front().expired());
  EXPECT_FALSE(modules.back().expired());
  EXPECT_LE(std::ranges::count_if(modules, [](const auto& module) { return !module.expired(); }), 17);
}

TEST_P(Sharing, AKernelThatIsOnlyReusedStillCountsAsUsed) {
  made_up::store_copies(jit(), jit().program(storing("7")).compile(device().target()), device().target(), 1);
  result_of(jit().program(made_up::copy_source(0)));
  const auto before = std::chrono::system_clock::now();
  result_of(jit().program(made_up::copy_source(0)));
  const auto is_newer = [&](const EntryInfo& entry) { return entry.last_use >= before; };
  EXPECT_EQ(std::ranges::count_if(Catalog::cache(config).list(), is_newer), 1);
}

TEST_P(Sharing, SoDoesOneThatEachNewProgramAsksForSecond) {
  if (is_on("host")) SKIP_AS_INAPPLICABLE("a new Program makes a request for each kernel of the host's");
  const auto ask_for_both = [&] {
    const Program program = jit().program(Source::text("template <int N> __global__ void k() {}"));
    for (const char* name : {"k<1>", "k<2>"}) std::ignore = program.kernel(device(), name);
  };
  ask_for_both();
  const auto before = std::chrono::system_clock::now();
  ask_for_both();
  const auto is_newer = [&](const EntryInfo& entry) { return entry.last_use >= before; };
  EXPECT_EQ(std::ranges::count_if(Catalog::cache(config).list(), is_newer), 2);
}

}  // namespace
}  // namespace hipjit::test
