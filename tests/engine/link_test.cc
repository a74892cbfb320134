// Linked programs, with no device: what is compiled, cached and refused. tests/launch/link_test.cc runs them.
#include <filesystem>

#include "hipjit/base/digest.h"
#include "hipjit/base/elf.h"
#include "hipjit/code/targets.h"
#include "tests/support/plain_compiler.h"
#include "tests/support/sandbox.h"

namespace hipjit::test {
namespace {

constexpr const char* kCaller = R"(__device__ float op(float);
extern "C" __global__ void apply(float* p) { p[threadIdx.x] = op(p[threadIdx.x]); }
template <int N> __global__ void times(float* p) { *p = op(*p) * N; })";

std::string op(const std::string& body) { return cat("__device__ float op(float x) { return ", body, "; }\n"); }

class Link : public EachToolchain {
 protected:
  void SetUp() override {
    EachToolchain::SetUp();
    if (IsSkipped() || !is_for(Vendor::kAmd)) return;
    if (!can_give_bitcode()) GTEST_SKIP() << "this hipRTC has no hiprtcGetBitcode";
  }
  Program part(const std::string& name, const std::string& text, const Strings& options = {}) {
    return jit().program(Source::text(text, name), options);
  }
  Program caller() { return part("caller.hip", kCaller); }
  std::string refusal(ErrorCode code, const std::vector<Program>& others) {
    return failure(code, [&] { caller().link(others).compile(target); });
  }
  // Relocatable code, as another build would leave it in a file.
  std::string build_elsewhere(const std::string& text, const std::string& for_target) {
    if (vendor_of(for_target) == Vendor::kAmd) {
      return compile_plainly({config.hiprtc, for_target, text, {"-fgpu-rdc"}, {}, "Bitcode"}).code;
    }
    const char* option = vendor_of(for_target) == Vendor::kNvidia ? "-dlto" : "-fgpu-rdc";
    return code_of(part("other.hip", text, {option}).compile(Target::parse(for_target)));
  }
  Program bitcode(const std::string& bytes) { return jit().program(Source::bitcode(write("lib.bc", bytes))); }
  bool is_for(Vendor vendor) { return vendor_of(target.name()) == vendor; }

  // Two files, of which the second has a header.
  Program from_files(const Jit& owner, const std::string& folder = "src") {
    return owner.program(Source::file(path(folder + "/caller.hip")))
        .link({owner.program(Source::file(path(folder + "/op.hip")), {"-DOFFSET=1"})});
  }
  void write_files() {
    write("src/caller.hip", kCaller);
    write("src/op.hip", "#include \"factor.h\"\n" + op("x * FACTOR + OFFSET"));
    write("src/factor.h", "#define FACTOR 2\n");
  }
  Config from_pack_alone() {
    Config deployed = config;
    deployed.record.clear();
    deployed.cache_dir = "off";
    deployed.no_compile = true;
    deployed.packs = {path("all.pack")};
    return deployed;
  }
};
HIPJIT_INSTANTIATE(Link, toolchains());

TEST_P(Link, CompilesEachPartOnceAndCachesTheResult) {
  const Binary first = caller().link({part("op.hip", op("x + 1"))}).compile(target);
  EXPECT_EQ(first.kernel("apply").arguments.size(), 1);
  EXPECT_EQ(jit().counters().compiles, 3);
  EXPECT_NE(code_of(caller().link({part("op.hip", op("x + 2"))}).compile(target)), code_of(first));
  EXPECT_EQ(jit().counters().compiles, 5);

  const Jit next(config);
  const Binary again = next.program(Source::text(kCaller, "caller.hip"))
                           .link({next.program(Source::text(op("x + 1"), "op.hip"))})
                           .compile(target);
  EXPECT_EQ(again.origin(), Origin::kDisk);
  EXPECT_EQ(code_of(again), code_of(first));
  EXPECT_EQ(next.counters().compiles, 0);
}

TEST_P(Link, InlinesASmallFunctionAndDropsWhatNoKernelNeeds) {
  const std::string unused = "__device__ float absent(float); __device__ float unused(float x) { return absent(x); }";
  const std::string code = code_of(caller().link({part("op.hip", op("x * 3 + 1") + unused)}).compile(target));
  if (is_for(Vendor::kHost)) {  // which keeps the functions that it does not need
    const auto listing = output_of({"objdump", "--disassemble=apply", write("linked.so", code)});
    EXPECT_THAT(listing.value(), AllOf(testing::ContainsRegex("mulss|fmadd"), Not(HasSubstr("_Z2opf"))));
    return;
  }
  Strings functions;
  const Elf elf(code);
  for (const ElfSymbol& symbol : elf.symbols()) functions.emplace_back(symbol.name);
  EXPECT_THAT(functions, testing::Contains(HasSubstr("apply")));
  EXPECT_THAT(functions, Not(testing::Contains(testing::AnyOf(HasSubstr("_Z2opf"), HasSubstr("unused")))));
}

TEST_P(Link, SeesAHeaderOfAPartChangeAndSaysWhy) {
  write_files();
  EXPECT_THAT(from_files(jit()).why(target).reasons, ElementsAre(HasSubstr("caller.hip"), HasSubstr("op.hip")));
  const Binary before = from_files(jit()).compile(target);
  EXPECT_EQ(from_files(Jit(config)).why(target).key, before.key());
  write("src/factor.h", "#define FACTOR 30\n");
  EXPECT_FALSE(from_files(jit()).lookup(target));
  EXPECT_THAT(from_files(jit()).why(target).reasons, ElementsAre(AllOf(HasSubstr("op.hip"), HasSubstr("factor.h"))));
  EXPECT_NE(code_of(from_files(jit()).compile(target)), code_of(before));
}

TEST_P(Link, InstantiatesATemplateInThePartThatDeclaresIt) {
  const Program linked = part("op.hip", op("x + 1")).link({caller()});
  const Binary binary = linked.compile(target, {"times<3>", "times<4>"});
  EXPECT_NE(binary.kernel("times<3>").symbol, binary.kernel("times<4>").symbol);
  EXPECT_THAT(FAILURE(kUnknownKernel, linked.compile(target, {"absent<3>"})), HasSubstr("absent<3>"));
  const auto in = [&](const char* space) {
    return part("k.hip", cat("namespace ", space, " { template <int N> __global__ void k() {} }"));
  };
  EXPECT_THAT(in("first").link({in("second")}).compile(target, {"second::k<1>"}).kernels(), SizeIs(1));
}

constexpr const char* kHidden = R"(#define BOUNDS(n) __launch_bounds__(n)
__device__ float op(float);
template <int N> __global__ void BOUNDS(64) hidden(float* p) { *p = op(*p) * N; })";

TEST_P(Link, FindsATemplateBehindAMacroInAHeaderOrInGeneratedText) {
  for (const Source& source : {Source::text(kHidden), Source::text("#include <k.h>").with_header("k.h", kHidden),
                               Source::generated("hidden", [] { return kHidden; })}) {
    const auto linked = [&](const Jit& owner) {
      return owner.program(Source::text(op("x + 1"))).link({owner.program(source)});
    };
    const Binary binary = linked(jit()).compile(target, {"hidden<2>"});
    EXPECT_EQ(binary.log(), "");
    const Jit next(config);
    EXPECT_EQ(linked(next).lookup(target, {"hidden<2>"}).value().key(), binary.key());
    EXPECT_TRUE(linked(next).why(target, {"hidden<2>"}).hit);
  }
}

TEST_P(Link, SharesOutNamesOfDifferentPartsAndServesThemFromAPack) {
  write("a.hip", op("x") + "template <int N> __global__ void own(float* p) { *p = N; }");
  write("b.hip", kHidden);
  const std::string manifest = write("m.json", R"({"programs": [{"source": "a.hip", "names": ["own<1>", "hidden<2>"],
      "together": true, "link": [{"source": "b.hip"}]}]})");
  EXPECT_THAT(jit().warm(manifest, {.targets = {target.name()}, .pack = path("all.pack")}).failures, IsEmpty());
  const Jit deployed(from_pack_alone());
  const Program linked =
      deployed.program(Source::file(path("a.hip"))).link({deployed.program(Source::file(path("b.hip")))});
  EXPECT_THAT(linked.compile(target, {"own<1>", "hidden<2>"}).kernels(), SizeIs(2));
}

TEST_P(Link, GivesANameToTheSamePartWhateverWasCompiledBefore) {
  const auto sized = [](int size) {
    return cat("template <int N> __global__ void k(int* p) { __shared__ volatile char s[", size,
               "]; s[*p] = 1; *p = s[1]; }");
  };
  const Source first = Source::file(write("first.hip", "#include \"first.h\"\n"));
  const Program second = jit().program(Source::text("#include <second.h>").with_header("second.h", sized(8)));
  const auto size = [&] { return size_in(jit().program(first).link({second}).compile(target, {"k<1>"})); };
  write("first.h", "\n");
  EXPECT_EQ(size(), 8);
  write("first.h", sized(4));
  EXPECT_EQ(size(), 4);
}

TEST_P(Link, SaysThatNoPartHasANameAndLooksItUpAsAMiss) {
  const Program linked = caller().link({part("op.hip", op("x"))});
  for (int request = 0; request < 2; ++request) {
    EXPECT_THAT(FAILURE(kUnknownKernel, linked.compile(target, {"absent<3>"})), HasSubstr("they have apply, times"));
  }
  EXPECT_FALSE(linked.lookup(target, {"absent<3>"}));
  EXPECT_THAT(linked.why(target, {"absent<3>"}).reasons, ElementsAre(HasSubstr("absent<3> was not compiled")));
  EXPECT_THAT(FAILURE(kUnknownKernel, linked.compile(target, {"absent"})), HasSubstr("apply"));
}

TEST_P(Link, TakesALinkedProgramAsItsPartsAndARepeatedPartOnce) {
  const Program inner = part("inner.hip", "__device__ float inner(float x) { return x + 1; }");
  const Program outer = part("op.hip", "__device__ float inner(float);" + op("inner(x)"));
  EXPECT_EQ(caller().link({outer.link({inner}), inner}).compile(target).key(),
            caller().link({outer, inner}).compile(target).key());
}

TEST_P(Link, NamesAnUndefinedSymbolAndItsPart) {
  EXPECT_THAT(refusal(ErrorCode::kCompileFailed, {}), HasSubstr("undefined symbol op(float), which caller.hip needs"));
  EXPECT_THAT(refusal(ErrorCode::kCompileFailed, {part("op.hip", "__device__ float f(float);" + op("f(x)"))}),
              HasSubstr("undefined symbol f(float), which op.hip needs"));
  EXPECT_THAT(refusal(ErrorCode::kCompileFailed, {part("op.hip", "extern __device__ float bias;" + op("x + bias"))}),
              HasSubstr("undefined symbol bias, which op.hip needs"));
}

TEST_P(Link, NamesADuplicateSymbolAndItsPart) {
  EXPECT_THAT(refusal(ErrorCode::kCompileFailed, {part("a.hip", op("x")), part("b.hip", op("-x"))}),
              testing::ContainsRegex("duplicate symbol op.float., which is defined in .*b.hip"));
}

TEST_P(Link, GivesThePartsOwnErrorsAndWarnings) {
  EXPECT_THAT(refusal(ErrorCode::kCompileFailed, {part("op.hip", op("undeclared"))}),
              AllOf(HasSubstr("op.hip"), HasSubstr("undeclared")));
  const Program linked = caller().link({part("op.hip", "#warning take care\n" + op("x"))});
  for (int request = 0; request < 2; ++request) EXPECT_THAT(linked.compile(target).log(), HasSubstr("take care"));
}

TEST_P(Link, TakesBitcodeThatWasBuiltElsewhere) {
  const Binary first = caller().link({bitcode(build_elsewhere(op("x + 1"), target.name()))}).compile(target);
  const Binary second = caller().link({bitcode(build_elsewhere(op("x + 2"), target.name()))}).compile(target);
  EXPECT_NE(code_of(first), code_of(second));
  EXPECT_EQ(
      bitcode(build_elsewhere(kCaller, target.name())).link({part("op.hip", op("x"))}).compile(target).kernels().size(),
      1);
}

TEST_P(Link, RefusesBitcodeThatIsDamaged) {
  const std::string whole = build_elsewhere(op("x + 1"), target.name());
  std::string scrambled = whole;
  std::fill_n(scrambled.begin() + 16, scrambled.size() / 2, '\xee');
  for (const std::string& bytes : {std::string(), op("x"), whole.substr(0, whole.size() / 2), scrambled}) {
    try {
      caller().link({bitcode(bytes)}).compile(target);
      ADD_FAILURE() << "it was linked";
    } catch (const Error& error) {
      // nvJitLink may read past the end of what was cut short.
      const bool has_crashed = is_for(Vendor::kNvidia) && error.code() == ErrorCode::kCompilerCrashed;
      EXPECT_TRUE(has_crashed || error.code() == ErrorCode::kInvalidArgument);
      EXPECT_THAT(error.what(), HasSubstr(has_crashed ? "lib.bc may be damaged" : "lib.bc: it is"));
    }
  }
  EXPECT_THAT(FAILURE(kIo, jit().program(Source::bitcode(path("absent.bc")))), HasSubstr("absent.bc"));
}

TEST_P(Link, RefusesBitcodeForAnotherTarget) {
  if (is_for(Vendor::kHost)) {
    std::string object = build_elsewhere(op("x"), target.name());
    object[offsetof(Elf64_Ehdr, e_machine)] = EM_SPARC;
    EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(object)}), HasSubstr("for this machine"));
    EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(build_elsewhere(op("x"), "host-wave64"))}),
                HasSubstr("not built by this release of hipjit for host"));
    const Program votes = part("votes.hip", "__device__ int lanes() { return __popcll(__ballot(1)); }");
    EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(build_elsewhere(op("x"), "host")), votes}),
                HasSubstr("lib.bc: another part uses warp functions"));
    return;
  }
  const std::string other = is_for(Vendor::kNvidia) ? "sm_120" : "gfx908";
  EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(build_elsewhere(op("x"), other))}), HasSubstr("lib.bc"));
  if (!is_for(Vendor::kAmd)) return;
  EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(build_elsewhere(op("x"), "gfx90a:xnack+"))}),
              HasSubstr("built for 'gfx90a:xnack+', not gfx90a"));
  EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {bitcode(build_elsewhere(op("x"), "host"))}),
              HasSubstr("is not LLVM bitcode"));
}

TEST_P(Link, IsWarmedAndPackedFromAManifest) {
  write_files();
  const std::string manifest = write("src/manifest.json", R"({"programs": [{"source": "caller.hip",
      "names": ["times<2>", "times<3>"], "matrix": {"N": [1, 5]}, "link": [{"source": "op.hip", "options": ["-DOFFSET={N}"]}]}]})");
  const WarmReport report = jit().warm(manifest, {.targets = {target.name()}, .pack = path("all.pack")});
  EXPECT_THAT(report.failures, IsEmpty());
  EXPECT_EQ(report.compiled, 4);
  EXPECT_EQ(from_files(Jit(config)).compile(target, {"times<2>"}).origin(), Origin::kDisk);
  remove_tree(path("src/factor.h"));
  EXPECT_EQ(from_files(Jit(from_pack_alone())).compile(target, {"times<2>"}).origin(), Origin::kPack);
}

TEST_P(Link, GivesTheSamePackFromAnyFolderAndCache) {
  if (is_for(Vendor::kNvidia)) SKIP_AS_INAPPLICABLE("NVRTC puts a hash of the source's real path into its LTO-IR");
  write_files();
  write("src/manifest.json", R"({"programs": [{"source": "caller.hip", "include_dirs": "include",
      "names": ["times<2>", "times<3>"], "link": [{"source": "sub/op.hip", "options": ["-DOFFSET=1"]}]}]})");
  std::filesystem::create_directory(path("src/sub"));
  for (const char* name : {"op.hip", "factor.h"}) std::filesystem::copy(path(cat("src/", name)), path("src/sub"));
  std::filesystem::copy(path("src"), path("moved"), std::filesystem::copy_options::recursive);
  for (const std::string folder : {"src", "moved"}) {
    if (folder == "moved") config.cache_dir = "off";
    const WarmOptions options{.targets = {target.name()}, .pack = path(folder + ".pack")};
    EXPECT_THAT(Jit(config).warm(path(folder + "/manifest.json"), options).failures, IsEmpty());
  }
  EXPECT_EQ(digest_of(read_file(path("src.pack"))), digest_of(read_file(path("moved.pack"))));
}

TEST_P(Link, HitsAfterAMoveUnlessAnAssertionHoldsThePath) {
  write_files();
  const auto origin_after_move = [&] {
    from_files(jit()).compile(target);
    remove_tree(path("moved"));
    std::filesystem::copy(path("src"), path("moved"));
    return from_files(Jit(config), "moved").compile(target).origin();
  };
  EXPECT_EQ(origin_after_move(), Origin::kDisk);
  write("src/op.hip", "#include <cassert>\n__device__ float op(float x) { assert(x > 0); return x; }");
  EXPECT_EQ(origin_after_move(), Origin::kCompiled);
}

TEST_P(Link, TakesPartsThatDifferOnlyInTheirHeaders) {
  write("a/body.h", kCaller);
  write("b/body.h", op("x"));
  const auto wrapper = [&](const char* file) {
    return jit().program(Source::file(write(file, "#include \"body.h\"\n")));
  };
  EXPECT_THAT(wrapper("a/k.hip").link({wrapper("b/k.hip")}).compile(target).kernels(), SizeIs(1));
}

TEST_P(Link, IsRecordedWithAllItsParts) {
  write_files();
  write("lib.bc", build_elsewhere("__device__ float inner(float x) { return x; }", target.name()));
  const auto ask = [&](const Jit& owner) {
    const Source generated = Source::generated("more", [] { return std::string("__device__ int more;"); });
    return from_files(owner)
        .link({owner.program(Source::bitcode(path("lib.bc"))), owner.program(generated)})
        .compile(target, {"times<2>"});
  };
  Config recording = config;
  recording.record = path("record");
  const Binary recorded = ask(Jit(recording));
  Config builder = config;
  builder.cache_dir = path("other cache");
  const WarmReport report = Jit(builder).warm(path("record/manifest.json"), {.pack = path("all.pack")});
  for (const WarmFailure& failure : report.failures) ADD_FAILURE() << failure.message;
  EXPECT_EQ(report.total, 1);
  EXPECT_EQ(ask(Jit(from_pack_alone())).kernel("times<2>").symbol, recorded.kernel("times<2>").symbol);
}

TEST_P(Link, JoinsANewPartToOneFromAPack) {
  write_files();
  const std::string manifest = write("src/manifest.json", R"({"programs": [{"source": "caller.hip",
      "link": [{"source": "op.hip", "options": ["-DOFFSET=7"]}]}]})");
  EXPECT_THAT(jit().warm(manifest, {.targets = {target.name()}, .pack = path("all.pack")}).failures, IsEmpty());
  Config deployed = from_pack_alone();
  deployed.no_compile = false;
  const Jit owner(deployed);
  from_files(owner).compile(target);
  EXPECT_EQ(owner.counters().pack_hits, 1);
  EXPECT_EQ(owner.counters().compiles, 2);
}

TEST_P(Link, GivesNvidiasLinkerTheStrictestOfThePartsSettings) {
  if (!is_for(Vendor::kNvidia)) SKIP_AS_INAPPLICABLE("the other linkers keep each function's own");
  config.log = LogLevel::kDebug;
  const auto linker_options = [&](const Strings& first, const Strings& second) {
    part("a.hip", kCaller, first).link({part("b.hip", op("x * x + 1"), second)}).compile(target);
    Strings log = take_log();
    std::erase_if(log, [](const std::string& line) { return !contains(line, "options for a.hip + b.hip"); });
    return join(log, "");
  };
  EXPECT_THAT(linker_options({"--maxrregcount=64"}, {"--fmad", "false", "-maxrregcount", "32"}),
              AllOf(HasSubstr("-fma=0"), HasSubstr("-maxrregcount=32")));
  EXPECT_THAT(linker_options({"-ffast-math"}, {"--use_fast_math", "--ftz=false"}),
              AllOf(HasSubstr("-prec-div=0"), Not(HasSubstr("-ftz"))));
  EXPECT_THAT(linker_options({"-ffast-math"}, {"-fgpu-flush-denormals-to-zero"}),
              AllOf(HasSubstr("-ftz=1"), Not(HasSubstr("-prec"))));
}

class LinkOnAmd : public Link {};
HIPJIT_INSTANTIATE(LinkOnAmd, hiprtcs());

TEST_P(LinkOnAmd, GivesTheSameCodeWithAndWithoutSpeedUps) {
  const Source source = Source::file(write("op.hip", "#include <hip/hip_fp16.h>\n" + op("sinf(x) + float(__half(x))")));
  const auto linked = [&](const Jit& owner) {
    return owner.program(Source::text(kCaller)).link({owner.program(source)});
  };
  const Binary ours = compile_when_prepared(linked(jit()), target);
  const Binary bitcode = compile_when_prepared(jit().program(source, {"-fgpu-rdc"}), target);
  config.plain = true;
  config.cache_dir = "off";
  EXPECT_EQ(digest_of(code_of(ours)), digest_of(code_of(linked(Jit(config)).compile(target))));
  EXPECT_EQ(digest_of(code_of(bitcode)),
            digest_of(code_of(Jit(config).program(source, {"-fgpu-rdc"}).compile(target))));
}

TEST_P(LinkOnAmd, RefusesPartsOfDifferentWaveSizes) {
  target = Target::parse("gfx1030");
  EXPECT_THAT(refusal(ErrorCode::kInvalidArgument, {part("op.hip", op("x"), {"-mwavefrontsize64"})}),
              HasSubstr("op.hip: it has another wave size"));
}

}  // namespace
}  // namespace hipjit::test
