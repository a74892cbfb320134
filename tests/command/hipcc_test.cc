// hipjit hipcc, and hipcc under hipjit run, against the real hipcc.
#include <sys/stat.h>

#include "hipjit/base/elf.h"
#include "hipjit/compile/job/installation.h"
#include "hipjit/interpose/hipcc/bundle.h"
#include "tests/command/fixture.h"

namespace hipjit::test {
namespace {

using interpose::read_bundle;

const std::string kKernel = R"(#define FACTOR 3
#include <hip/hip_runtime.h>
extern "C" __global__ void k(float* p, int n) {
  int unused;
  if (threadIdx.x < n) p[threadIdx.x] = sinf(p[n]) * FACTOR * __clang_patchlevel__;
}
)";

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Hipcc : public Command {
 protected:
  void SetUp() override {
    if (hipcc.empty() || !contains(real_path(config.hiprtc), ".so.7")) GTEST_SKIP() << "it needs ROCm 7 with its hipcc";
    Command::SetUp();
    set_variable("HIPJIT_LOG", std::nullopt);
  }

  int counter(const char* name) { return result({"stats"}).at(name); }

  std::string real_clang() {
    EXPECT_EQ(run({"--version"}, hipcc), 0);
    const std::string version = out();
    const std::size_t start = version.find("InstalledDir: ") + std::string_view("InstalledDir: ").size();
    return version.substr(start, version.find('\n', start) - start) + "/clang++";
  }

  // `arguments` lack the output.
  void expect_hipccs_result(const Strings& arguments, const Strings& before = {"hipcc"}) {
    const int status = run(arguments + Strings{"-o", path("expected.co")}, hipcc);
    const std::string log = replace_all(err(), "expected.co", "got.co");
    ASSERT_EQ(run(before + arguments + Strings{"-o", path("got.co")}), status) << err();
    EXPECT_EQ(err().substr(0, before[0] == "run" ? err().rfind("hipjit: ") : kNowhere), log);
    if (status != 0) return;
    const auto expected = read_bundle(read_file(path("expected.co")));
    const auto got = read_bundle(read_file(path("got.co")));
    ASSERT_THAT(got, AllOf(SizeIs(expected.size()), Not(IsEmpty())));
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_EQ(got[i].id, expected[i].id);
      for (const char* name : {".text", ".rodata", ".note"})
        EXPECT_TRUE(Elf(got[i].code).section(name).bytes == Elf(expected[i].code).section(name).bytes) << name;
    }
  }

  const std::string hipcc = program_on_path("hipcc");
  const Strings genco{"--genco", "--offload-arch=gfx90a"};
};

TEST_F(Hipcc, GivesHipccsBundleAndWarningsFromTheCacheAndFromAPack) {
  write("project/beside.h", "__device__ const char* place() { return __FILE__; }\n");
  const std::string file = write(
      "project/k.cu", "#include \"beside.h\"\n" + kKernel + "__global__ void where(char* p) { *p = place()[*p]; }\n");
  const Strings arguments{"--genco", "--offload-arch=gfx942:xnack-,gfx1100", "-Wall", file};
  expect_hipccs_result(arguments);
  EXPECT_EQ(counter("compiles"), 2);
  const std::string bundle = read_file(path("got.co"));
  ASSERT_EQ(run(Strings{"hipcc", "-o", path("again.co")} + arguments), 0);
  EXPECT_THAT(err(), HasSubstr("unused variable"));
  EXPECT_EQ(counter("disk_hits"), 2);
  EXPECT_TRUE(read_file(path("again.co")) == bundle);

  ASSERT_EQ(run({"pack", path("kernels.pack")}), 0);
  ASSERT_EQ(run(Strings{"rm"} + Strings{result({"list"})[0]["key"]}), 0);
  set_variable("HIPJIT_NO_COMPILE", "1");
  EXPECT_EQ(run(Strings{"hipcc", "-o", path("packed.co")} + arguments), 3);
  set_variable("HIPJIT_PACKS", path("kernels.pack"));
  ASSERT_EQ(run(Strings{"hipcc", "-o", path("packed.co")} + arguments), 0) << err();
  EXPECT_TRUE(read_file(path("packed.co")) == bundle);
}

// As TileLang calls it.
TEST_F(Hipcc, ServesTemporaryFilesWithTheirOwnNamesInRemarksAndLineTables) {
  const Strings options = genco + Strings{"-O3", "-c", "-gline-tables-only", "-Rpass-analysis=kernel-resource-usage"};
  const Strings under_run{"run", "--", hipcc};
  expect_hipccs_result(options + Strings{write("temporary-a/my_kernel_a.cc", kKernel)}, under_run);
  EXPECT_THAT(err(), AllOf(HasSubstr("remark: Function Name: k"), HasSubstr("hipjit: 0 hits, 1 compile\n")));
  expect_hipccs_result(options + Strings{write("temporary-b/my_kernel_b.cc", kKernel)}, under_run);
  EXPECT_THAT(err(), HasSubstr("hipjit: 1 hit, 0 compiles\n"));
  const std::string code = read_bundle(read_file(path("got.co"))).at(1).code;
  EXPECT_THAT(std::string(Elf(code).section(".debug_line_str").bytes),
              AllOf(HasSubstr(path("temporary-b")), HasSubstr("my_kernel_b.cc")));
  EXPECT_FALSE(contains(code, "hipjit~") || contains(code, "my_kernel_a"));

  set_variable("HIPJIT_LOG", "info");
  EXPECT_EQ(
      run(Strings{"hipcc"} + options + Strings{write("temporary-b/my_kernel_bb.cc", kKernel), "-o", path("got.co")}),
      0);
  EXPECT_THAT(err(), HasSubstr(" bytes and a name of 15"));
  set_variable("HIPJIT_LOG", std::nullopt);

  // Other sources in other folders share its precompiled includes, and their lines stay where they are.
  wait_for_preparers();
  expect_hipccs_result(options + Strings{write("temporary-c/my_kernel_c.cc", "// edited\n" + kKernel)});
  set_variable("HIPJIT_LOG", "debug");
  ASSERT_EQ(run(Strings{"hipcc", write("temporary-d/my_kernel_d.cc", kKernel + "//"), "-o", path("d.co")} + options),
            0);
  EXPECT_THAT(err(), HasSubstr("for gfx90a: precompiled includes,"));

  // The cache has their texts.
  for (const char* folder : {"temporary-a", "temporary-b", "temporary-c", "temporary-d"}) remove_tree(path(folder));
  EXPECT_EQ(result({"refresh"})["cached"], 4);
}

TEST_F(Hipcc, LeavesErrorsAndAllElseToTheRealOne) {
  // hipjit's own way with headers would accept it.
  expect_hipccs_result(genco + Strings{write("k.hip", "__global__ void k(int* p) { *p = threadIdx.x; }")});
  EXPECT_THAT(err(), HasSubstr("undeclared identifier 'threadIdx'"));
  const std::string file = write("k.hip", "extern \"C\" __attribute__((global)) void k() {}");
  expect_hipccs_result(genco + Strings{"-dlto", "-Werror", file});
  const Strings quick = genco + Strings{file};
  expect_hipccs_result(quick + Strings{"-MD", "-MF", path("k.d")}, {"run", "--", hipcc});
  EXPECT_THAT(err(), HasSubstr("0 hits, 0 compiles, 1 passed on to hipcc"));
  EXPECT_NE(run(Strings{"hipcc", "-o", path("absent/k.co")} + quick), 0);
  EXPECT_THAT(err(), HasSubstr("failed to execute"));
  ASSERT_EQ(run({"hipcc", "--version"}), 0);
  EXPECT_THAT(out(), HasSubstr("HIP version"));

  // Scripts may stand before it: one that calls hipjit, and one that adds an option.
  const std::string command = real_path("tools/command/hipjit");
  chmod(write("first/hipcc", cat("#!/bin/sh\nH=", command, "\nexec $H hipcc \"$@\"\n")).c_str(), 0755);
  chmod(write("second/hipcc", cat("#!/bin/sh\nexec ", hipcc, " -Dk=renamed \"$@\"\n")).c_str(), 0755);
  set_variable("PATH", cat(path("first:"), path("second:"), environment_variable("PATH")));
  ASSERT_EQ(run(quick + Strings{"-o", path("got.co")}, path("first/hipcc")), 0) << err();
  EXPECT_EQ(err(), "");
  EXPECT_TRUE(contains(read_file(path("got.co")), "renamed.kd"));
  EXPECT_THAT(result({"list", "--name", "renamed"}), SizeIs(1));
}

TEST_F(Hipcc, GivesHipccsCodeForTheClockAGenericTargetAndASourceThatEmbedsItself) {
  set_variable("SOURCE_DATE_EPOCH", "1000");
  set_variable("HIPJIT_LOG", "off");  // it would warn that the first is compiled each time
  expect_hipccs_result(genco +
                       Strings{write("clock.hip", "__attribute__((global)) void k(char* p) { *p = __DATE__[*p]; }")});
  expect_hipccs_result(
      {"--genco", "--offload-arch=gfx11-generic", write("generic.hip", "__attribute__((global)) void k() {}")});
  for (const char* edit : {"1", "22", "333", "4444"}) {
    const std::string text = cat("#include <hip/hip_runtime.h>\nconstexpr char kText[] = {\n#embed \"e.hip\"\n};\n",
                                 "__global__ void k(int* p) { *p = sizeof kText + ", edit, "; }\n");
    expect_hipccs_result(genco + Strings{"-w", write("e.hip", text)});
  }
}

TEST_F(Hipcc, GivesWhatTheAssemblerPrints) {
  for (const char* gap : {" ", "\\t"}) {
    const std::string source =
        write("print.hip", cat(R"(__attribute__((global)) void k() { asm(".print)", gap, R"(\"hello\""); })"));
    ASSERT_EQ(run(Strings{"hipcc"} + genco + Strings{source, "-o", path("got.co")}), 0) << err();
    EXPECT_EQ(out(), "hello\n");
  }
}

TEST_F(Hipcc, NamesEachCallersFileInAWarningButLeavesItsTextAlone) {
  const std::string text = R"(#warning taken from c/first.hip
template <class T> [[deprecated]] __attribute__((device)) void f() {}
__attribute__((global)) void k() { auto l = [] {}; f<decltype(l)>(); }
)";
  for (const char* name : {"c/first.hip", "dd/second.hip"}) {
    const std::string file = write(name, replace_all(text, "c/first.hip", path("c/first.hip")));
    expect_hipccs_result(genco + Strings{file});
  }
}

TEST_F(Hipcc, TakesAConfigurationLikeAmdsButNoOtherRocm) {
  const std::string llvm = folder_of(folder_of(real_clang()));
  if (!llvm.starts_with("/usr/lib/")) GTEST_SKIP() << "it rearranges Debian's ROCm";
  write("llvm/bin/clang++", read_file(real_clang()));
  chmod(path("llvm/bin/clang++").c_str(), 0755);
  for (const char* name : {"bin/lld", "bin/llvm-objcopy", "bin/clang-offload-bundler", "lib"})
    ASSERT_EQ(symlink(join_path(llvm, name).c_str(), path(cat("llvm/", name)).c_str()), 0);
  set_variable("HIP_CLANG_PATH", path("llvm/bin"));
  set_variable("HIPJIT_LOG", "info");
  const std::string file = write("k.hip", "__attribute__((global)) void k() {}");
  const auto log_with = [&](const std::string& configuration) {
    write("llvm/bin/clang++.cfg", configuration);
    EXPECT_EQ(run(Strings{"hipcc", file, "-o", path("got.co")} + genco), 0) << err();
    return err();
  };
  EXPECT_THAT(log_with("-Wl,--enable-new-dtags\n--hip-path=/usr/lib/..\n"), HasSubstr("compiled in"));
  EXPECT_THAT(log_with("-DUNSEEN\n"), HasSubstr("a configuration file"));
  ASSERT_EQ(symlink("/usr/include/hip", (folder_of(write("other/include/extra.h", "")) + "/hip").c_str()), 0);
  EXPECT_THAT(log_with("--hip-path=" + path("other")), HasSubstr("headers are in " + path("other/include")));
}

TEST_F(Hipcc, DoesNotStandInForAnotherCompiler) {
  const std::string clang = real_clang();
  chmod(write("other/clang++", cat("#!/bin/sh\nexec ", clang, " \"$@\" -ffast-math\n")).c_str(), 0755);
  set_variable("HIP_CLANG_PATH", path("other"));
  expect_hipccs_result(genco + Strings{write("k.hip", kKernel)});
  EXPECT_EQ(counter("entries"), 0);
  set_variable("HIPJIT_LOG", "info");
  run(Strings{"hipcc", write("k.hip", "int x;"), "-o", path("got.co")} + genco);
  EXPECT_THAT(err(), HasSubstr("is not the compiler of"));
}

}  // namespace
}  // namespace hipjit::test
