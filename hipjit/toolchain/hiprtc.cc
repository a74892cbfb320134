#include <unordered_set>

#include "hipjit/base/tokens.h"
#include "hipjit/binary/code_object.h"
#include "hipjit/toolchain/comgr.h"
#include "hipjit/toolchain/dependencies.h"
#include "hipjit/toolchain/options.h"
#include "hipjit/toolchain/precompiled_headers.h"
#include "hipjit/toolchain/rtc_library.h"

namespace hipjit {
namespace {

bool is_relocatable(const Strings& options) { return is_among("-fgpu-rdc", options); }

std::string pointer_name(std::size_t index) { return cat("__hiprtc_", index + 1); }

// Without -fuse-cuid=none every compile gives other bytes. With it, two relocatable modules would not link.
Strings with_target(const CompileJob& job, Strings options) {
  options.insert(options.begin(), "--offload-arch=" + job.target);
  if (!is_relocatable(options)) options.emplace_back("-fuse-cuid=none");
  return options;
}

class HipRtc : public Frontend {
 public:
  HipRtc(const Compiler& compiler, const std::string& scratch)
      : rtc_(compiler.files, "hiprtc"), comgr_(compiler.files), scratch_(scratch), headers_(scratch) {
    read_builtin_names(compiler);
  }

  void prepare(const Invocation& invocation) override {
    const CompileJob& job = invocation.job;
    comgr_.check_target(job);
    if (is_relocatable(job.options) && !rtc_.can_get("Bitcode")) {
      throw Error(ErrorCode::kUnsupported, "-fgpu-rdc needs the hipRTC of ROCm 5.3 or later");
    }
    precompiled_.clear();
    if (!can_precompile(job)) return;
    const Strings options = with_target(job, options_reaching_builtin_header(job.options));
    const Digest key = Hasher().add(job.compiler.identity).add(options).add(job.variables).finish();
    precompiled_ =
        headers_.get(key, job.precompiled_folder, job.precompiled_bound, [&] { return precompile(job, options); });
  }

  // A file of this name in the working directory would replace the built-in header.
  [[nodiscard]] Strings hidden_files(const Invocation& invocation) const override {
    return {"./hiprtc_runtime.h", "hiprtc_runtime.h", invocation.beside + "/hiprtc_runtime.h"};
  }

  Output compile(const Invocation& invocation) override {
    const Strings options = with_target(invocation.job, invocation.search_options());
    // hipRTC lays out its own records of several names in the order of their addresses in memory, which differs from
    // run to run. So those get pointers of ours, like the ones that ROCm 5.2 makes.
    const Strings& names = invocation.job.names;
    const bool own_pointers = names.size() > 1 && !is_relocatable(options) && !invocation.job.verbatim;
    std::string text = invocation.text;
    // ROCm 5.2 ignores a program's name, so its log has this one.
    if (invocation.job.verbatim && !rtc_.can_get("Bitcode"))
      text.replace(0, text.find('\n'), "#line 1 \"CompileSource\"");
    for (std::size_t i = 0; own_pointers && i < names.size(); ++i) {
      text +=
          cat("extern \"C\" { __attribute__((device, used)) void* ", pointer_name(i), " = (void*)&", names[i], "; }\n");
    }
    const auto run = [&](const Strings& words) {
      Output output = rtc_.compile(std::string(kMainFile), text, words, own_pointers ? Strings{} : names,
                                   is_relocatable(options) ? "Bitcode" : "Code");
      // ROCm 5.2 itself lowers only an expression that is spelled as its demangler spells it: not k<size_t>.
      output.symbols.resize(names.size());
      for (std::size_t i = 0; !invocation.job.verbatim && i < names.size(); ++i) {
        if (output.symbols[i].empty()) output.symbols[i] = amd_pointer_target(Elf(output.code), pointer_name(i));
      }
      return output;
    };
    if (!precompiled_.empty()) {
      Strings faster = options;
      faster.insert(faster.end(), {"-include-pch", precompiled_});
      if (Output output = run(faster); output.succeeded) return output;
    }
    Output output = run(options);
    output.relocatable = is_relocatable(options);
    if (!output.succeeded) output.log += clash_note(invocation.job, output.log);
    return output;
  }

 private:
  void read_builtin_names(const Compiler& compiler) {
    const std::string path = library_in(folder_of(compiler.files.back()), "libhiprtc-builtins.so");
    const Library library = path.empty() ? rtc_.library() : Library(path);
    const auto* text = library.find<const char*>("__hipRTC_header");
    const auto* size = library.find<const unsigned*>("__hipRTC_header_size");
    std::string_view rest = text != nullptr && size != nullptr ? std::string_view(text, *size) : "";
    for (std::string_view token = next_token(rest); !token.empty(); token = next_token(rest)) {
      if (is_identifier(token)) builtin_names_.insert(token);
    }
  }

  // Options that put text before the source, or that record how it was read, do not mix with a precompiled header.
  [[nodiscard]] bool can_precompile(const CompileJob& job) const {
    const auto is_unsuited = [](const std::string& word) {
      return hides_options(word) || starts_with_any(word, Strings{"-include", "--include", "-imacros", "-g", "-M",
                                                                  "-save", "--save", "-fgpu-rdc"});
    };
    const Strings appended = split(join(job.variables, " "), ' ');
    const auto is_unsuited_value = [&](const std::string& word) {
      return is_unsuited(word) || is_unsuited(word.substr(word.find('=') + 1));
    };
    return job.precompile && rtc_.can_get("Bitcode") && !builtin_names_.empty() &&
           std::none_of(job.options.begin(), job.options.end(), is_unsuited) &&
           std::none_of(appended.begin(), appended.end(), is_unsuited_value);
  }

  // Clang accepts a header that was precompiled with another -DNDEBUG or -munsafe-fp-atomics, and gives other code.
  // So only what is known not to reach the header is left out. Reserved names can be pasted together there.
  [[nodiscard]] Strings options_reaching_builtin_header(const Strings& words) const {
    std::string reaching_values;
    for (const std::string& word : words) {
      if (reaches(macro_of(word))) reaching_values += word.substr(2 + macro_of(word).size());
    }
    const bool values_name_macros = reaching_values.find_first_not_of("=0123456789") != std::string::npos;
    Strings kept;
    for (const std::string& word : words) {
      const std::string_view macro = macro_of(word);
      if (word == kFolderMark) {
        kept.pop_back();
      } else if (macro.empty() || reaches(macro) || values_name_macros) {
        kept.push_back(word);
      }
    }
    return kept;
  }

  [[nodiscard]] bool reaches(std::string_view macro) const {
    return macro.starts_with('_') || builtin_names_.contains(macro);
  }

  // -fgpu-rdc makes hipRTC hand back the compiler's first output, and -fno-gpu-rdc takes it back for the compiler.
  // Gives nothing if the header depends on any file, since its key knows of none.
  std::string precompile(const CompileJob& job, Strings options) {
    options.insert(options.end(),
                   {"-fgpu-rdc", "-fno-gpu-rdc", "-Xclang", "-emit-pch", "-Xclang", "-fmodules-embed-all-files"});
    CompileJob empty = job;
    empty.text.assign(1, '\n');
    empty.headers.clear();
    empty.options = options;
    empty.places.roots.resize(kFirstIncludeRoot);
    Observation observation(scratch_ + "/events", {"./hiprtc_runtime.h"});
    Output output = rtc_.compile(std::string(kMainFile), empty.text, options, {}, "Bitcode");
    const auto events = observation.finish();
    DigestMemo digests;
    Entry entry;
    const bool self_contained =
        events && find_dependencies(empty, scratch_, *events, "", digests, entry).empty() && entry.dependencies.empty();
    return self_contained && output.log.empty() ? std::move(output.code) : "";
  }

  [[nodiscard]] std::string clash_note(const CompileJob& job, const std::string& log) const {
    if (!log.starts_with("In file included from <built-in>")) return {};
    std::string note;
    for (const std::string& word : job.options) {
      const std::string_view macro = macro_of(word);
      if (word.starts_with("-D") && builtin_names_.contains(macro) && has_token(log, {macro})) {
        note += cat("note: hipRTC's built-in header uses the name ", macro, " itself, so ", word,
                    " breaks it; rename the macro, or define it in the source\n");
      }
    }
    return note;
  }

  RtcLibrary rtc_;
  Comgr comgr_;
  std::string scratch_;
  PrecompiledHeaders headers_;
  std::unordered_set<std::string_view> builtin_names_;
  std::string precompiled_;
};

}  // namespace

std::unique_ptr<Frontend> make_hiprtc(const Compiler& compiler, const std::string& scratch) {
  return std::make_unique<HipRtc>(compiler, scratch);
}

}  // namespace hipjit
