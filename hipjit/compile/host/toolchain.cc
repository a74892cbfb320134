#include "hipjit/compile/host/toolchain.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "hipjit/base/embedded.h"
#include "hipjit/base/spawn.h"
#include "hipjit/code/host_object.h"
#include "hipjit/compile/deps/collector.h"
#include "hipjit/compile/job/options.h"

HIPJIT_EMBEDDED(observer_image)

namespace hipjit {
namespace {

// An AMD GPU reads a float4 at any float's address. The assembler has this option from version 2.38.
constexpr const char* kUnalignedMoves = "-Wa,-muse-unaligned-vector-move";

// Otherwise each access to shared memory calls the dynamic loader. Clang has the option only from version 19.
Strings tls_options([[maybe_unused]] bool is_clang) {
#ifdef __x86_64__
  if (!is_clang) return {"-mtls-dialect=gnu2"};
#endif
  return {};
}

}  // namespace

HostToolchain::HostToolchain(CompilerInstallation compiler)
    : compiler_(std::move(compiler)), observer_(memory_file("hipjit-observer", embedded_observer_image())) {}

std::uint16_t HostToolchain::elf_machine() { return Elf(embedded_observer_image()).header().e_machine; }

void HostToolchain::identify(const std::string& folder) {
  if (is_clang_) return;
  const std::string macros = folder + "/macros";
  Output ignored;
  is_clang_ = run({"-dM", "-E", "-x", "c++", "/dev/null"}, macros, ignored) && contains(read_file(macros), "__clang__");
  has_unaligned_moves_ = !*is_clang_ && run({kUnalignedMoves, "-c", "-x", "assembler", "/dev/null"}, macros, ignored);
}

bool HostToolchain::run(const Strings& options, const std::string& product, Output& output) const {
  const std::string folder = folder_of(product);
  Strings environment = compiler_.environment + Strings{"LC_ALL=C", "TMPDIR=" + folder};
  const auto pass_on = [&](const char* name) {
    if (const std::string value = environment_variable(name); !value.empty())
      environment.push_back(cat(name, "=", value));
  };
  std::ranges::for_each(observer::kVariables, pass_on);
  pass_on("LD_LIBRARY_PATH");
  if (observer_)
    environment.push_back(cat("LD_PRELOAD=/proc/", real_path("/proc/self").substr(6), "/fd/", observer_.get()));
  const std::string log_path = product + ".log";
  const Fd log = Fd::open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  unlink(product.c_str());
  const int process = spawn({.program = compiler_.files.back(),
                             .arguments = Strings{compiler_.files.back()} + options + Strings{"-o", product},
                             .environment = environment,
                             .output = log.get()});
  if (process < 0) throw_io_error("run", compiler_.files.back());
  int status = 0;  // stays 0 if an application that we run in has reaped the child
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  output.log += read_file(log_path);
  return status == 0 && is_regular_file(product);
}

// A section for each function and variable, and no merging or aliases, let the object tell which kernel uses what.
Strings HostToolchain::code_options(const HostBuild& build) const {
  Strings options{"-ffunction-sections", "-fdata-sections", "-fstack-clash-protection", "-fno-lto"};
  // A lockstep build reaches its variables through a table, which the loader may point at another build's.
  options.emplace_back(build.is_lockstep && !build.is_relocatable ? "-fvisibility=default" : "-fvisibility=hidden");
  options = options +
            (is_clang() ? Strings{"-Qunused-arguments"}
                        : Strings{"-fno-ipa-icf", "-fno-extern-tls-init", "-fno-gnu-unique", "-fabi-compat-version=0"});
  options = options + tls_options(is_clang());
  if (has_unaligned_moves_) options.emplace_back(kUnalignedMoves);
  if (build.is_checked) {
    // A higher level would move loads out of the branches that guard them.
    options = options + Strings{is_clang() ? "-O0" : "-Og",
                                "-fsanitize=thread",
                                is_clang() ? "-fsanitize=array-bounds" : "-fsanitize=bounds-strict",
                                "-fno-omit-frame-pointer",
                                "-fno-optimize-sibling-calls",
                                "-fno-builtin-memcpy",
                                "-fno-builtin-memmove",
                                "-fno-builtin-memset"};
    // The last gives a statement its own line even where all its code is inlined from a header.
    if (!is_clang())
      options = options + Strings{"--param=tsan-instrument-func-entry-exit=0", "-Wno-tsan", "-gstatement-frontiers"};
  }
  if (!build.is_lockstep) return options;
  // Unoptimised code lies in program order, by which the scheduler tells which lanes are behind.
  return options + Strings{"-O0", "-fno-omit-frame-pointer",
                           is_clang() ? "-fsanitize-coverage=bb,trace-pc,no-prune" : "-fsanitize-coverage=trace-pc",
                           is_clang() ? "-fno-sanitize-link-runtime" : "-fno-inline"};
}

std::string HostToolchain::make_library(const Invocation& invocation, const std::string& object, const Strings& more,
                                        Output& output) const {
  const std::string file = invocation.folder + "/linked.o";
  write_file(file, object);
  const Elf elf(object);
  const bool is_lockstep = host::is_lockstep_build(elf);
  // None of the user's options: with -ffast-math, loading the library would change the application's arithmetic.
  Strings options = tls_options(is_clang()) +
                    Strings{"-shared", "-fPIC", "-O2", "-Wl,-z,defs,--as-needed,--build-id=none", file} + more;
  if (std::ranges::none_of(more, [](const std::string& word) { return word.starts_with("--version-script"); }))
    options.emplace_back("-Wl,-Bsymbolic");
  for (const std::string& name : host::dynamic_shared_symbols(elf)) {
    options.push_back(cat("-Wl,--defsym=", name, "=", host::kDynamicShared));
  }
  if (is_lockstep) options.emplace_back(host::kLockstepOption);
  if (host::is_checked_build(elf)) {
    options = options + Strings{std::string(host::kCheckOption), "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset"};
    if (std::ranges::none_of(invocation.job->options, asks_for_debug_info)) options.emplace_back("-Wl,--strip-debug");
  }
  if (is_lockstep || host::is_checked_build(elf)) {
    options = options + Strings{"-fno-omit-frame-pointer",
                                "-fno-optimize-sibling-calls",
                                "-x",
                                "c++",
                                invocation.bundled + "/host/hooks.h",
                                "-x",
                                "none"};
  }
  const std::string library = invocation.folder + "/kernels.so";
  // Few kernels need the C++ library or the start files, and reading those takes most of a link.
  Output ignored;
  const Strings only_c{"-nostdlib", "-fno-use-linker-plugin", "-lm", "-lc", "-lgcc"};
  return run(options + only_c, library, ignored) || run(options, library, output) ? read_file(library) : "";
}

// Only the symbols that stay global are reached through the table that the loader changes.
std::string HostToolchain::make_lockstep_twin(const Invocation& invocation, const std::string& object,
                                              Output& output) const {
  const std::string script = invocation.folder + "/symbols.map";
  std::string text = cat("{ global: ", host::kStateFunction, "; ", host::kWarpSizeFunction, ";");
  for (const std::string& name : host::variable_symbols(Elf(object))) text += cat(" \"", name, "\";");
  write_file(script, text + " local: *; };\n");
  return make_library(invocation, object, {"-Xlinker", "--version-script=" + script, "-Wl,-z,norelro"}, output);
}

}  // namespace hipjit
