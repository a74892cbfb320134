// Builds HIP source into a shared object with the system's C++ compiler: preprocess, annotate, compile, link.
#include <dlfcn.h>

#include "hipjit/base/tokens.h"
#include "hipjit/code/host_object.h"
#include "hipjit/compile/diagnostics/link_errors.h"
#include "hipjit/compile/host/checked_assembly.h"
#include "hipjit/compile/host/dialect.h"
#include "hipjit/compile/host/options.h"
#include "hipjit/compile/host/part.h"
#include "hipjit/compile/host/toolchain.h"
#include "hipjit/compile/host/unused.h"
#include "hipjit/compile/job/options.h"
#include "hipjit/compile/speed_ups/speed_up.h"

namespace hipjit {
namespace {

std::string name_pointers(const Strings& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    text += cat("extern \"C\" { __HIPJIT_ONCE __attribute__((used)) auto ", host::kNamePrefix, i, " = &", names[i],
                "; }\n");
  }
  return text;
}

// GCC gives the same warning, of a type, for two classes of one name that no symbol connects. Those do no harm.
bool has_symbol_with_two_classes(const std::string& log) {
  return std::ranges::any_of(split(log, '\n'), [](const std::string& line) {
    return contains(line, "warning: '") && contains(line, "violates the C++ One Definition Rule");
  });
}

bool lacks_a_name(const std::string& log) {
  return contains(log, "not declared") || contains(log, "not been declared") || contains(log, "undeclared") ||
         contains(log, "no arguments to");
}

bool needs_lockstep(const host::KernelNeeds& kernel) { return kernel.schedule == host::Schedule::kInLockstep; }

// Writes into each kernel's descriptor how it must be run. `in_lockstep` are those that a second library runs.
std::string with_schedules(std::string object, const Strings& in_lockstep = {}) {
  const Elf elf(object);
  if (host::is_lockstep_build(elf)) return object;
  const bool is_checked = host::is_checked_build(elf);
  for (const host::KernelNeeds& kernel : host::needs_of_kernels(elf)) {
    const host::Schedule schedule = is_among(kernel.symbol, in_lockstep)   ? host::Schedule::kInLockstep
                                    : is_checked || needs_lockstep(kernel) ? host::Schedule::kGeneral
                                                                           : kernel.schedule;
    bytes_of(schedule).copy(&object.at(kernel.schedule_offset), sizeof schedule);
  }
  return object;
}

// The system's libm has another long double. Such a function comes in three, as sin, sinf and sinl do.
std::string long_double_function_in(const Elf& object) {
  const auto exists = [](const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()) != nullptr; };
  for (const ElfSymbol& symbol : object.symbols()) {
    if (symbol.raw.st_shndx != SHN_UNDEF || !symbol.name.ends_with('l')) continue;
    const std::string stem(symbol.name.substr(0, symbol.name.size() - 1));
    if (exists(stem) && exists(stem + "f")) return std::string(symbol.name);
  }
  return {};
}

class HostCompiler : public CompilerBackend {
 public:
  explicit HostCompiler(const CompilerInstallation& compiler) : tools_(compiler) {}

  void check(const Invocation& invocation) override { tools_.identify(invocation.folder); }

  // A linker script of GCC's names this library with no folder, so the linker would try the working directory.
  [[nodiscard]] Strings hidden_files(const Invocation& /*invocation*/) const override { return {"libgcc_s.so.1"}; }

  // The system's headers are slow to read, and a source may define their names itself. So they come second.
  Output compile(const Invocation& invocation) override {
    Output output = compile_with(invocation, {});
    if (output.succeeded || !lacks_a_name(output.log)) return output;
    Output second = compile_with(invocation, {"-include", invocation.bundled + "/host/usual_names.h"});
    return second.succeeded || second.log.size() < output.log.size() ? second : output;
  }

  // The parts first become one object, which tells what its kernels use, as a single source's does.
  Output link(const Invocation& invocation) override {
    const CompileJob& job = *invocation.job;
    const std::string object = invocation.folder + "/kernels.o";
    const auto file_of = [&](const LinkPart& part) {
      return cat(invocation.folder, "/part", &part - job.parts.data(), ".o");
    };
    Strings files;
    Strings typed_files;
    for (const LinkPart& part : job.parts) {
      const Elf elf(part.code);
      if (!elf.valid() || elf.header().e_type != ET_REL || elf.header().e_machine != HostToolchain::elf_machine()) {
        refuse_part(part, "is not an object file for this machine, which the host target needs");
      }
      if (!is_part_for(part.code, job.target))
        refuse_part(part, cat("is damaged, or was not built by this release of hipjit for ", job.target));
      write_file(files.emplace_back(file_of(part)), part.code);
      const std::string_view typed = typed_object_in(part.code, job.target);
      typed_files.push_back(files.back() + (typed.empty() ? "" : ".typed.o"));
      if (!typed.empty()) write_file(typed_files.back(), typed);
    }
    Output output;
    output.options = Strings{"-r", "-nostdlib", "-fPIC", "-Wl,--no-demangle"} + tools_.code_options({});
    if (!tools_.is_clang()) {
      output.options = output.options + Strings{"-O3", "-flto", "-flto-partition=none", "-flinker-output=nolto-rel",
                                                "-Werror=lto-type-mismatch"};
    }
    const bool do_types_agree =
        typed_files == files || tools_.is_clang() || tools_.run(output.options + typed_files, object, output);
    if (do_types_agree && tools_.run(output.options + files, object, output) &&
        !has_symbol_with_two_classes(output.log)) {
      output.object = read_file(object);
      Strings options{"-Wl,--no-demangle"};
      for (const std::string& name : host::unneeded_symbols(Elf(output.object))) {
        options.insert(options.end(), {"-Xlinker", cat("--defsym=\"", name, "\"=", host::kWarpSizeFunction)});
      }
      output.code = tools_.make_library(invocation, with_schedules(output.object), options, output);
      output.succeeded = !output.code.empty();
    }
    if (output.succeeded) return output;
    const auto object_of = [&](const LinkPart& part) {
      Output ignored;
      return tools_.run(output.options + Strings{file_of(part)}, object, ignored) ? read_file(object) : "";
    };
    output.log.insert(0, explain_failed_link(job, output.log, object_of));
    return output;
  }

  std::vector<std::unique_ptr<SpeedUp>> make_speed_ups(Workspace& /*workspace*/) override { return {}; }

 private:
  Output compile_with(const Invocation& invocation, const Strings& includes) const {
    Output output;
    output.options = host_options(invocation, tools_.is_clang());
    output.relocatable = is_among("-fgpu-rdc", invocation.options);
    const std::optional<std::string> text = preprocess(invocation, includes, output);
    if (!text) return output;
    const HostBuild build{
        .is_lockstep = may_need_lockstep(*text) || is_among(host::kLockstepOption, invocation.options),
        .is_checked = is_among(host::kCheckOption, invocation.options),
        .is_relocatable = output.relocatable};
    output.relocatable ? compile_part(invocation, *text, build, output)
                       : compile_library(invocation, *text, build, output);
    for (std::size_t i = 0; i < invocation.job->names.size() && !output.object.empty(); ++i) {
      output.symbols.push_back(host::pointer_target(Elf(output.object), cat(host::kNamePrefix, i)));
    }
    output.succeeded = !output.code.empty();
    return output;
  }

  std::optional<std::string> preprocess(const Invocation& invocation, const Strings& includes, Output& output) const {
    const std::string source = invocation.source_file();
    const std::string macros = invocation.folder + "/macros.h";
    const std::string preprocessed = invocation.folder + "/kernels.ii";
    write_file(source, invocation.text + name_pointers(invocation.job->names));
    write_file(macros, late_macro_definitions(output.options));
    const Strings options = Strings{"-include", invocation.bundled + "/host/prelude.h"} + includes +
                            Strings{"-include", macros} + without_late_macros(output.options) +
                            Strings{"-E", "-x", "c++", invocation.main_file.empty() ? source : invocation.main_file};
    if (!tools_.run(options, preprocessed, output)) return std::nullopt;
    return as_plain_cpp(without_unused_functions(read_file(preprocessed)));
  }

  // Empty if it fails.
  std::string make_object(const Invocation& invocation, const std::string& text, const HostBuild& build,
                          const Strings& more, Output& output) const {
    const std::string source = invocation.folder + "/annotated.ii";
    const std::string assembly = invocation.folder + "/kernels.s";
    const std::string file = invocation.folder + "/kernels.o";
    write_file(source, annotate_kernels(text, build));
    Strings options = output.options + tools_.code_options(build) + more;
    if (build.is_checked) {
      if (std::ranges::none_of(output.options, asks_for_debug_info)) options.emplace_back("-g1");
      if (!tools_.run(options + Strings{"-S", source}, assembly, output)) return {};
      write_file(assembly, with_lines_and_gaps(read_file(assembly), invocation.bundled));
    }
    if (!tools_.run(
            build.is_checked ? tools_.code_options({}) + Strings{"-c", assembly} : options + Strings{"-c", source},
            file, output))
      return {};
    std::string object = read_file(file);
    const std::string refused = long_double_function_in(Elf(object));
    if (refused.empty()) return object;
    output.log +=
        cat("error: ", refused, " takes a long double, which is a double in a kernel; use the function for double\n");
    return {};
  }

  void compile_part(const Invocation& invocation, const std::string& text, const HostBuild& build,
                    Output& output) const {
    // Clang would need a linker's plugin for this, which few machines have.
    const bool has_lto = !tools_.is_clang();
    const bool is_inlined =
        has_lto && build.has_loops() && std::ranges::none_of(invocation.job->options, forbids_contraction);
    output.object = make_object(invocation, text, build, is_inlined ? lto_options(invocation) : Strings(), output);
    if (output.object.empty()) return;
    std::string typed;
    if (has_lto && !is_inlined) {
      Output ignored;
      ignored.options = output.options;
      typed = make_object(invocation, text, {.is_relocatable = true},
                          lto_options(invocation) + Strings{"-fno-fat-lto-objects"}, ignored);
    }
    output.code = make_part(output.object, typed, invocation.job->target);
  }

  // A lockstep build tells exactly which kernels need one. If others do not, those are built again, and the library
  // holds the first build too.
  void compile_library(const Invocation& invocation, const std::string& text, HostBuild build, Output& output) const {
    output.object = make_object(invocation, text, build, {}, output);
    if (output.object.empty()) return;
    std::vector<host::KernelNeeds> kernels = host::needs_of_kernels(Elf(output.object));
    const bool has_others = std::erase_if(kernels, std::not_fn(needs_lockstep)) > 0;
    Strings in_lockstep;
    Strings twin;
    if (build.is_lockstep && has_others && !build.is_checked &&
        std::ranges::none_of(kernels, &host::KernelNeeds::has_own_variables)) {
      for (const host::KernelNeeds& kernel : kernels) in_lockstep.push_back(kernel.symbol);
      if (!kernels.empty()) twin = embedded(invocation, tools_.make_lockstep_twin(invocation, output.object, output));
      if (!kernels.empty() && twin.empty()) return;
      output.log.clear();  // the second build says it again
      build.is_lockstep = false;
      output.object = make_object(invocation, text, build, {}, output);
      if (output.object.empty()) return;
    }
    output.code = tools_.make_library(invocation, with_schedules(output.object, in_lockstep), twin, output);
  }

  // The linker's input for kLockstepSection. Empty if the library is.
  static Strings embedded(const Invocation& invocation, const std::string& library) {
    if (library.empty()) return {};
    const std::string file = invocation.folder + "/lockstep.so";
    write_file(file, library);
    write_file(file + ".s", cat(".section ", host::kLockstepSection, ",\"\"\n.balign 64\n.incbin ",
                                string_literal(file), "\n.section .note.GNU-stack,\"\"\n"));
    return {file + ".s"};
  }

  HostToolchain tools_;
};

}  // namespace

std::unique_ptr<CompilerBackend> make_host_compiler(const CompilerInstallation& compiler) {
  return std::make_unique<HostCompiler>(compiler);
}

}  // namespace hipjit
