#include "hipjit/compile/amd/hiprtc.h"

#include "hipjit/base/rocm.h"
#include "hipjit/base/tokens.h"
#include "hipjit/code/code_object.h"
#include "hipjit/compile/amd/type_warnings.h"
#include "hipjit/compile/job/options.h"
#include "hipjit/compile/speed_ups/speed_up.h"

namespace hipjit {
namespace {

std::string pointer_name(std::size_t index) { return cat("__hiprtc_", index + 1); }

std::string prelude_file(const Invocation& invocation) { return invocation.folder + "/prelude.h"; }

// Clang puts this id into the code. Its own comes from the source's path, and comgr's from the source's text and name.
// Only relocatable modules need one, to keep their static variables apart when they are linked.
std::string compilation_unit_id(const Invocation& invocation) {
  if (!asks_for_bitcode(invocation.options)) return {};
  // Two sources with one text may have different headers. Parts of a link differ in an option then, and so can move.
  const Strings folders = is_part(invocation.options) ? Strings() : invocation.job->roots.folders;
  return Hasher().add(text_of(*invocation.job)).add(folders).finish().hex();
}

// Where clang is told that its headers are; empty if it is left to find them. hipRTC alone does not get them.
std::string resource_folder_for(const CompileJob& job) {
  const bool is_plain = job.header_choice.library == HeaderChoice::Library::kPlain;
  // The dot tells what clang looks for there from what comgr does. See hidden_files().
  return is_plain || job.compiler.resource_folder.empty() ? "" : job.compiler.resource_folder + "/.";
}

Strings header_options(const Invocation& invocation) {
  const HeaderChoice& choice = invocation.job->header_choice;
  Strings options;
  if (const std::string folder = resource_folder_for(*invocation.job); !folder.empty())
    options.push_back("-resource-dir=" + folder);
  const bool is_as_hipcc = choice.library == HeaderChoice::Library::kHipcc;
  if (is_as_hipcc && !is_among(kNoBuiltinHeaderOption, invocation.options))
    options.emplace_back(kNoBuiltinHeaderOption);
  // hipcc defines none of hipRTC's macros.
  if (is_as_hipcc) {
    options.insert(options.end(), {"-U__HIPCC_RTC__", "-UHIP_VERSION_MAJOR", "-UHIP_VERSION_MINOR",
                                   "-UHIP_VERSION_PATCH", "-include", "__clang_hip_runtime_wrapper.h"});
  }
  if (choice.includes_runtime) {
    options.insert(options.end(),
                   {"-include", is_as_hipcc ? "hip/hip_runtime.h" : invocation.bundled + "/first/hipjit_integers.h"});
  }
  if (choice.is_lenient) {
    options.insert(options.end(), {"-foffload-implicit-host-device-templates", "-include",
                                   invocation.bundled + "/first/hipjit_long_atomics.h"});
  }
  return options;
}

// The header is a constant of hipRTC or of a library beside it. A wheel has no such library, and its hipRTC exports no
// symbol for the header, so it is found by its content.
std::string builtin_header_in(const std::string& path) {
  constexpr std::size_t kShortest = 64 << 10;
  const Mapping mapping = map_file(path);
  const std::string_view bytes = mapping.bytes();
  for (std::size_t at = 0; (at = bytes.find("__ockl_get_local_id", at)) != std::string_view::npos;) {
    const std::size_t begin = bytes.rfind('\0', at) + 1;
    at = std::min(bytes.find('\0', at), bytes.size());
    if (at - begin >= kShortest) return std::string(bytes.substr(begin, at - begin));
  }
  return {};
}

}  // namespace

HipRtc::HipRtc(const CompilerInstallation& compiler)
    : path_(compiler.files.back()),
      major_version_(major_version_of(path_)),  // hiprtcVersion gives 9.0 in every release
      rtc_(compiler.files, "hiprtc"),
      comgr_(compiler.files),
      resource_folder_(compiler.resource_folder) {}

void HipRtc::check(const Invocation& invocation) {
  comgr_.check_target(*invocation.job, /*has_generic_targets=*/major_version_ >= 7);
  if (asks_for_bitcode(invocation.options) && !rtc_.can_get("Bitcode")) {
    throw Error(ErrorCode::kUnsupported, "-fgpu-rdc needs the hipRTC of ROCm 5.3 or later");
  }
}

Strings HipRtc::hidden_files(const Invocation& invocation) const {
  Strings hidden{"hip/hip_runtime.h.pch", "hip/hip_runtime.h.gch"};
  // Clang prefers the device libraries of its resource folder to those that comgr gives it, and to ours.
  if (const std::string folder = resource_folder_for(*invocation.job); !folder.empty())
    hidden.push_back(cat(folder, kDeviceLibrariesFolder));
  // A file with one of these names in the working directory would replace the built-in header.
  for (const std::string_view name : {"hiprtc_runtime.h", "__clang_hip_runtime_wrapper.h"}) {
    hidden.insert(hidden.end(), {cat(name), cat(name, ".pch"), cat(name, ".gch"), cat("./", name)});
    // Older clangs call the working directory by the name under which they first met it. A folder that the user names
    // may also be that of clang's own headers.
    for (const std::string& root : invocation.job->roots.folders) {
      if (!is_regular_file(join_path(root, "__clang_hip_math.h"))) hidden.push_back(join_path(root, name));
    }
  }
  return hidden;
}

Strings HipRtc::options_for(const Invocation& invocation) const {
  Strings options{"--offload-arch=" + invocation.job->target, "-cuid=" + compilation_unit_id(invocation)};
  std::ranges::move(header_options(invocation), std::back_inserter(options));
  // Before ROCm 7, the built-in header clashes with the system's version of each header in std/.
  const Strings before_system = has_own_int64() ? Strings{"first", "std"} : Strings{"first"};
  std::ranges::move(invocation.search_options(before_system), std::back_inserter(options));
  options.emplace_back("-fuse-cuid=none");
  // ROCm 5's pointer for a name expression is external, so those of two parts would clash.
  if (major_version_ < 6 && is_part(invocation.options)) {
    const std::string id = compilation_unit_id(invocation);
    for (std::size_t i = 0; i < invocation.job->names.size(); ++i)
      options.push_back(cat("-D", pointer_name(i), "=", pointer_name(i), "_", id));
  }
  if (invocation.stops_at_first_error) options.emplace_back("-Wfatal-errors");
  // This option makes clang call realpath() for a diagnostic, which is how the observer learns of one.
  if (invocation.is_cut_short) options.emplace_back("-fdiagnostics-absolute-paths");
  // A map of prefixes, as for a precompiled header's names, would also take each "./" out of __FILE__.
  const auto is_map = [](const std::string& word) { return contains(word, "-prefix-map="); };
  if (std::ranges::any_of(invocation.options, is_map) && std::ranges::none_of(invocation.job->options, is_map)) {
    options.emplace_back("-fno-file-reproducible");
  }
  if (const CompileJob& job = *invocation.job; !job.debug_name.empty())
    options.push_back(cat("-fdebug-prefix-map=", job.roots.source_name, "=", job.debug_name));
  if (!invocation.prelude.empty()) options.insert(options.end(), {"-include", prelude_file(invocation)});
  if (invocation.precompiled) options.insert(options.end(), {"-include-pch", invocation.precompiled->path});
  if (!invocation.device_libraries.empty()) options.push_back("--rocm-path=" + invocation.device_libraries);
  // comgr names its own copy of the source last. After "-x none" clang takes that for a linker's input and leaves it
  // alone, and compiles the main file, which is the same text in the user's folder.
  if (!invocation.main_file.empty()) {
    options.insert(options.end(), {invocation.main_file, "--start-no-unused-arguments", "-x", "none"});
  }
  return options;
}

// With several name expressions, hipRTC lays out its variables for them in the order of their addresses in memory,
// which differs from run to run. So we add pointers of our own instead, like those that ROCm 5.2 makes.
bool HipRtc::has_own_pointers(const Invocation& invocation) {
  return invocation.job->names.size() > 1 && !asks_for_bitcode(invocation.options) &&
         !invocation.job->is_hiprtc_compatible;
}

std::string HipRtc::own_pointers(const Strings& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    text +=
        cat("extern \"C\" { __attribute__((device, used)) void* ", pointer_name(i), " = (void*)&", names[i], "; }\n");
  }
  return text;
}

// ROCm 5.2 itself lowers only an expression that is spelled as its demangler spells it: not k<size_t>.
void HipRtc::read_pointers(const Strings& names, Output& output) {
  output.symbols.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (output.symbols[i].empty()) output.symbols[i] = amd_pointer_target(Elf(output.code), pointer_name(i));
  }
}

Output HipRtc::compile(const Invocation& invocation) {
  if (!invocation.type_query.kernels.empty()) {
    return answer_type_query(invocation, [this](const Invocation& with_query) { return compile(with_query); });
  }
  if (invocation.compile_instead) return invocation.compile_instead(invocation);
  const CompileJob& job = *invocation.job;
  if (!invocation.prelude.empty()) write_file(prelude_file(invocation), invocation.prelude);
  std::string text = invocation.text;
  // ROCm 5.2 ignores a program's name, so its log has this one.
  if (job.is_hiprtc_compatible && !rtc_.can_get("Bitcode"))
    text.replace(0, text.find('\n'), "#line 1 \"CompileSource\"");
  if (has_own_pointers(invocation)) text += own_pointers(job.names);
  Output output = rtc_.compile(observer::kComgrFile, text, options_for(invocation),
                               has_own_pointers(invocation) ? Strings{} : job.names,
                               asks_for_bitcode(invocation.options) ? "Bitcode" : "Code");
  output.relocatable = asks_for_bitcode(invocation.options);
  if (!job.is_hiprtc_compatible) read_pointers(job.names, output);
  if (!output.succeeded) output.log += clash_note(job, output.log);
  if (output.succeeded && is_part(invocation.options)) output.code = without_source_path(output.code, job.target);
  return output;
}

std::vector<std::unique_ptr<SpeedUp>> HipRtc::make_speed_ups(Workspace& workspace) {
  std::vector<std::unique_ptr<SpeedUp>> all;
  all.push_back(make_builtin_header(*this, workspace));
  all.push_back(make_precompiled_includes(*this, workspace));
  all.push_back(make_pruned_libraries(*this, workspace));
  all.push_back(make_direct_comgr(*this, workspace));
  all.push_back(
      make_deferred_checks(*this, workspace));  // late, since it changes the worker's copy of the header for good
  all.push_back(make_core_libraries(*this, workspace));
  return all;
}

std::string_view HipRtc::builtin_header() const {
  if (!builtin_header_) builtin_header_ = builtin_header_in(path_);
  if (builtin_header_->empty())
    builtin_header_ = builtin_header_in(library_in(folder_of(path_), "libhiprtc-builtins.so"));
  return *builtin_header_;
}

bool HipRtc::is_builtin_name(std::string_view name) const {
  std::string_view rest = builtin_header();
  if (builtin_names_.empty() && contains(rest, name)) {
    for (std::string_view token = next_token(rest); !token.empty(); token = next_token(rest)) {
      if (is_identifier(token)) builtin_names_.insert(token);
    }
  }
  return builtin_names_.contains(name);
}

const HipRtcTrace& HipRtc::trace(const std::string& target, const std::string& scratch) {
  if (!trace_) trace_ = trace_hiprtc(rtc_, target, scratch);
  return *trace_;
}

std::string HipRtc::clash_note(const CompileJob& job, const std::string& log) const {
  if (!log.starts_with("In file included from <built-in>")) return {};
  std::string note;
  for (const std::string& word : job.options) {
    const std::string_view macro = macro_of(word);
    if (word.starts_with("-D") && is_builtin_name(macro) && has_token(log, {macro})) {
      note += cat("note: hipRTC's built-in header uses the name ", macro, " itself, so ", word,
                  " breaks it; rename the macro, or define it in the source\n");
    }
  }
  return note;
}

std::unique_ptr<CompilerBackend> make_hiprtc(const CompilerInstallation& compiler) {
  return std::make_unique<HipRtc>(compiler);
}

}  // namespace hipjit
