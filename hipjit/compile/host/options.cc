#include "hipjit/compile/host/options.h"

#include <array>

#include "hipjit/code/host_object.h"
#include "hipjit/code/targets.h"
#include "hipjit/compile/host/toolchain.h"
#include "hipjit/compile/job/options.h"

namespace hipjit {
namespace {

// So that one list of options serves a GPU and the host.
bool is_for_gpu_only(std::string_view word) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"-munsafe-fp-atomics",
                                                              "-mno-unsafe-fp-atomics",
                                                              "-mcumode",
                                                              "-mno-cumode",
                                                              "-mwavefrontsize",
                                                              "-fhip-",
                                                              "-fno-hip-",
                                                              "-mno-wavefrontsize",
                                                              "-mcode-object-version",
                                                              "-fgpu-",
                                                              "-fno-gpu-",
                                                              "--gpu-max-threads",
                                                              "-fcuda-",
                                                              "-fno-cuda-",
                                                              "-foffload-",
                                                              "-fno-offload-",
                                                              "-fatomic-",
                                                              "-fno-atomic-",
                                                              "-mamdgpu-",
                                                              "-mno-amdgpu-",
                                                              "-mtgsplit",
                                                              "-mno-tgsplit",
                                                              "-mxnack",
                                                              "-mno-xnack",
                                                              "-msram-ecc",
                                                              "-mno-sram-ecc",
                                                              "-mprintf-kind",
                                                              "--rocm-",
                                                              "--hip-",
                                                              "-Rpass",
                                                              "-fdenormal-fp-math",
                                                              "-fapprox-func",
                                                              "-fslp-vectorize",
                                                              "-fno-slp-vectorize",
                                                              "-fvectorize",
                                                              "-fno-vectorize"});
  return starts_with_any(word, kPrefixes);
}

bool is_late_macro(const Strings& words, std::size_t at) {
  const std::string_view macro = macro_of(words[at]);
  return !macro.empty() && !macro.starts_with("__") && (at == 0 || !takes_value(words[at - 1]));
}

}  // namespace

Strings host_options(const Invocation& invocation, bool is_clang) {
  Strings options{"-std=c++17",
                  "-O3",
                  "-fPIC",
                  "-fno-strict-aliasing",
                  "-fno-math-errno",
                  "-fno-trapping-math",
                  "-fno-exceptions",
                  "-fno-rtti",
                  "-ffp-contract=fast"};
  // As on a GPU, a product and a sum are rounded once, and a long double is a double.
  if (host::has_avx2()) options = options + Strings{"-mavx2", "-mfma"};
#ifdef __x86_64__
  options.emplace_back("-mlong-double-64");
#endif
  Strings given = invocation.search_options({"first", "hip_types"});
  // The host's own versions of HIP's headers come before those that every compiler shares.
  if (const auto shared = std::ranges::find(given, join_path(invocation.bundled, "hip_types")); shared != given.end()) {
    given.insert(shared, {join_path(invocation.bundled, "host/include"), "-isystem"});
  }
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (given[at] == "-mllvm" || (given[at] == "-Xclang" && !is_clang)) {
      ++at;
    } else if (given[at] == "-gline-tables-only") {
      options.emplace_back("-g1");
    } else if (!is_for_gpu_only(given[at]) && given[at] != "-ffp-contract=fast-honor-pragmas") {
      options.push_back(given[at]);
    }
  }
  options.push_back(cat("-D__HIPJIT_WARP_SIZE=", limits_of(invocation.job->target).warp_size));
  if (is_among("-fgpu-rdc", invocation.options)) options.emplace_back("-D__HIPJIT_RELOCATABLE");
  // Otherwise GCC resolves links and ".." in some paths, which then no longer show the folder that they came through.
  if (!is_clang) options.emplace_back("-fno-canonical-system-headers");
  return options;
}

Strings without_late_macros(const Strings& words) {
  Strings rest;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!is_late_macro(words, at)) rest.push_back(words[at]);
  }
  return rest;
}

std::string late_macro_definitions(const Strings& words) {
  std::string text = "#line 1 \"<command line>\"\n";
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!is_late_macro(words, at)) continue;
    text += cat("#undef ", macro_of(words[at]), "\n");
    std::string definition = words[at].substr(2, words[at].find_first_of("\r\n") - 2);
    if (const std::size_t equals = definition.find('='); equals != std::string::npos) definition[equals] = ' ';
    if (words[at].starts_with("-D")) text += cat("#define ", definition, "\n\n");
  }
  return text;
}

bool forbids_contraction(const std::string& word) {
  return word.starts_with("-ffp-contract=") && !word.ends_with("=fast");
}

Strings lto_options(const Invocation& invocation) {
  const CompileJob& job = *invocation.job;
  Strings options{"-flto", "-frandom-seed=" + digest_of(text_of(job)).hex()};
  if (!job.names.empty()) options.emplace_back("-ffat-lto-objects");  // to read the pointers from
  if (std::ranges::any_of(job.options, asks_for_debug_info)) return options;
  options.emplace_back("-fdebug-prefix-map==/");  // a relative name would bring the working directory with it
  for (const std::string& path : job.roots.folders + Strings{folder_of(invocation.folder), job.roots.source_name}) {
    if (!path.empty()) options.push_back(cat("-fdebug-prefix-map=", path, "=/"));
  }
  return options;
}

}  // namespace hipjit
