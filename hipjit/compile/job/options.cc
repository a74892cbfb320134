#include "hipjit/compile/job/options.h"

#include <array>
#include <climits>
#include <optional>

namespace hipjit {
namespace {

constexpr std::size_t kMostOptions = 65536;
constexpr std::size_t kLongestOption = 1 << 20;

enum class Role { kFolder, kDefine, kJoined, kTarget };

struct Spelling {
  std::string_view given;
  std::string_view canonical;
  Role role;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {"-I", "-I", Role::kFolder},
    {"-D", "-D", Role::kDefine},
    {"-U", "-U", Role::kJoined},
    {"-isystem", "-isystem", Role::kFolder},
    {"-iquote", "-iquote", Role::kFolder},
    {"-idirafter", "-idirafter", Role::kFolder},
    {"--include-directory", "-I", Role::kFolder},
    {"--include-directory-after", "-idirafter", Role::kFolder},
    {"--include-path", "-I", Role::kFolder},
    {"--define-macro", "-D", Role::kDefine},
    {"--undefine-macro", "-U", Role::kJoined},
    {"--std", "-std=", Role::kJoined},
    {"--offload-arch", "", Role::kTarget},
    {"--gpu-architecture", "", Role::kTarget},
    {"-arch", "", Role::kTarget},
});

constexpr auto kAmdVariables = std::to_array<std::string_view>(
    {"HIPRTC_COMPILE_OPTIONS_APPEND=", "HIPRTC_LINK_OPTIONS_APPEND=", "AMD_COMGR_DRIVER_OPTIONS_APPEND=",
     "AMD_COMGR_USE_EMBEDDED_LIBCXX=", "GPU_ENABLE_WGP_MODE=", "GPU_ENABLE_WAVE32_MODE="});
constexpr std::string_view kCpath = "CPATH=";
constexpr std::string_view kCplusPath = "CPLUS_INCLUDE_PATH=";

// Every Program looks through the environment, so nearly every variable is passed over by its first few letters.
bool may_add_flags(const char* assignment) {
  constexpr std::size_t kLetters = 4;
  // For each place, the letters that one of those names has there.
  static constexpr auto kIsPossible = [] {
    std::array<std::array<bool, UCHAR_MAX + 1>, kLetters> possible{};
    const auto allow = [&](std::string_view name) {
      for (std::size_t i = 0; i < kLetters; ++i) possible.at(i).at(static_cast<unsigned char>(name[i])) = true;
    };
    std::ranges::for_each(kAmdVariables, allow);
    allow(kCpath);
    allow(kCplusPath);
    return possible;
  }();
  for (std::size_t i = 0; i < kLetters; ++i) {
    if (!kIsPossible[i][static_cast<unsigned char>(assignment[i])]) return false;
  }
  return true;
}

constexpr std::string_view kHeadersOption = "--hipjit-headers";

// The last one counts, and `auto` is the same as none.
void set_header_way(Strings& words, const std::string& word) {
  const std::string_view value = std::string_view(word).substr(kHeadersOption.size());
  if (!is_among(value, std::array{"=auto", "=hiprtc", "=hipcc"})) {
    throw_invalid(cat("option ", quote(word), " is unknown; write ", kHeadersOption, "=auto, =hiprtc or =hipcc"));
  }
  take_header_way(words);
  if (value != "=auto") words.push_back(word);
}

const std::string& value_after(const Strings& given, std::size_t& at) {
  if (++at == given.size()) throw_invalid(cat("option ", given.back(), " needs a value"));
  return given[at];
}

// The value of given[at] if it is this option, joined to it or in the next word.
std::optional<std::string> value_of(const Spelling& option, const Strings& given, std::size_t& at) {
  const std::string_view word = given[at];
  if (!word.starts_with(option.given)) return std::nullopt;
  const std::string_view rest = word.substr(option.given.size());
  if (rest.empty()) return value_after(given, at);
  if (option.given.starts_with("--") || option.role == Role::kTarget) {
    return rest[0] == '=' ? std::optional(std::string(rest.substr(1))) : std::nullopt;
  }
  // -I-, -isystem-after and -I=sysroot are other options.
  return rest[0] == '-' || rest[0] == '=' ? std::nullopt : std::optional(std::string(rest));
}

void add_folder(Options& options, std::string_view flag, std::string folder) {
  while (folder.size() > 1 && folder.back() == '/') folder.pop_back();
  options.words.insert(options.words.end(), {std::string(flag), std::string(kFolderMark)});
  options.folders.push_back(folder.empty() ? "." : std::move(folder));
}

bool add_known(Options& options, const Strings& given, std::size_t& at) {
  const char letter = given[at][1];
  for (const Spelling& option : kSpellings) {
    if (letter != option.given[1]) continue;  // the quick way to rule most of them out
    const auto value = value_of(option, given, at);
    if (!value) continue;
    if (value->empty()) throw_invalid(cat("option ", option.given, " has an empty value"));
    if (option.role == Role::kFolder) {
      add_folder(options, option.canonical, *value);
    } else if (option.role == Role::kTarget) {
      options.targets.push_back(*value);
    } else {
      options.words.push_back(
          cat(option.canonical, *value, option.role == Role::kDefine && !contains(*value, "=") ? "=1" : ""));
    }
    return true;
  }
  return false;
}

bool is_folder_word(std::string_view word) {
  return word == kFolderMark || std::any_of(kSpellings.begin(), kSpellings.end(), [&](const Spelling& option) {
           return option.role == Role::kFolder && option.canonical == word;
         });
}

// Whether a word may itself add a macro or a folder, or may be the value of another.
bool hides_order(const std::string& word) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"-I", "-i", "--include"});
  return !is_folder_word(word) &&
         (!word.starts_with('-') || takes_value(word) || hides_options(word) || starts_with_any(word, kPrefixes));
}

// Unless a word hides options, order matters only within macros of one name, within folders, and within the rest.
void sort_words(Strings& words) {
  const auto rank = [](const std::string& word) {
    const std::string_view macro = macro_of(word);
    return std::pair(macro.empty() ? static_cast<int>(is_folder_word(word)) : 2, macro);
  };
  if (words.size() > 1 && std::none_of(words.begin(), words.end(), hides_order)) {
    std::stable_sort(words.begin(), words.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); });
  }
}

}  // namespace

[[gnu::flatten]] Options Options::parse(const Strings& given) {
  check_limit("the number of options", given.size(), kMostOptions);
  for (const std::string& word : given) {
    check_limit("the length of an option", word.size(), kLongestOption);
    if (word.find('\0') != std::string::npos || word == kFolderMark) {
      throw_invalid(cat("option ", quote(word.c_str()), " has a NUL byte or is no option"));
    }
  }
  Options options;
  for (std::size_t at = 0; at < given.size(); ++at) {
    const std::string& word = given[at];
    if (word.empty() || add_known(options, given, at)) continue;
    if (word.starts_with(kHeadersOption)) {
      set_header_way(options.words, word);
      continue;
    }
    if (contains(word, "-fplugin") || contains(word, "-fpass-plugin")) {
      throw_invalid(cat("option ", quote(word), " is refused: hipjit cannot tell when a compiler plugin has changed"));
    }
    options.words.push_back(word);
    if (takes_value(word)) options.words.push_back(value_after(given, at));
  }
  sort_words(options.words);
  return options;
}

HeaderWay take_header_way(Strings& words) {
  if (std::erase(words, cat(kHeadersOption, "=hipcc")) > 0) return HeaderWay::kHipcc;
  return std::erase(words, cat(kHeadersOption, "=hiprtc")) > 0 ? HeaderWay::kHiprtc : HeaderWay::kAuto;
}

bool takes_value(std::string_view word) {
  static constexpr auto kWithValue =
      std::to_array<std::string_view>({"-mllvm", "-include", "-imacros", "-include-pch", "-iprefix", "-iwithprefix",
                                       "-iwithprefixbefore", "--config", "-MF", "-MT", "-MQ", "-x", "-o"});
  return (word.starts_with("-X") && !contains(word, "=")) || is_among(word, kWithValue);
}

bool asks_for_debug_info(std::string_view word) {
  return (word.starts_with("-g") && word != "-g0") || word == "-G" || contains(word, "lineinfo");
}

bool hides_options(std::string_view word) {
  return starts_with_any(word, std::to_array<std::string_view>({"-mllvm", "-X", "-Wp,", "-Wl,", "@", "--config"}));
}

constexpr std::string_view kPartMacro = "-D__HIPJIT_PART=";

Strings part_options(Vendor vendor, std::size_t twin) {
  return {vendor == Vendor::kNvidia ? "-dlto" : "-fgpu-rdc", cat(kPartMacro, twin)};
}

bool is_part(const Strings& options) {
  return std::ranges::any_of(options, [](const std::string& word) { return word.starts_with(kPartMacro); });
}

[[gnu::flatten]] bool is_plain_option(std::string_view word) {
  // clang-format off
  static constexpr auto kPrefixes = std::to_array<std::string_view>({
      "-D", "-U", "-O", "-std=", "-m", "-pedantic", "-nostdinc", "-nogpuinc", "-cuid=", "--use_fast_math",
      "--gpu-max-threads-per-block=", "--hipjit-", "-Rpass", "-gline-", "-gmlt", "-gcolumn-info", "-gno-column-info"});
  // Each follows -f or -fno-.
  static constexpr auto kFeatures = std::to_array<std::string_view>({
      "fast-math", "fp-", "finite-math", "unsafe-math", "signed-zeros", "associative-math", "reciprocal-math",
      "approx-func", "honor-", "math-errno", "trapping-math", "denormal-fp-math", "gpu-flush-denormals",
      "cuda-flush-denormals", "gpu-approx-transcendentals", "hip-fp32-correctly-rounded", "atomic-",
      "unroll", "vectorize", "slp-vectorize", "inline", "gpu-inline-threshold", "offload-uniform-block",
      "strict-aliasing", "wrapv", "exceptions", "rtti", "threadsafe-statics", "visibility", "use-cuid", "PIC",
      "constexpr-", "template-", "bracket-depth", "error-limit", "signed-char", "unsigned-char", "char8_t", "short-enums",
      "builtin", "pic", "PIE", "pie", "omit-frame-pointer", "stack-protector", "strict-overflow", "strict-enums",
      "delete-null-pointer-checks", "rounding-math", "cx-", "complex-arithmetic", "function-sections", "data-sections",
      "permissive", "sized-deallocation", "hip-new-launch-api", "hip-kernel-arg-name", "gpu-default-stream",
      "macro-backtrace-limit"});
  // clang-format on
  if (word.starts_with("-mllvm")) return false;
  if (starts_with_any(word, kPrefixes)) return true;
  if (is_among(word, std::array{"-w", "-g0", "-g1", "-fgpu-rdc", "-fno-gpu-rdc", "-dlto"})) return true;
  if (word.starts_with("-f")) return starts_with_any(word.substr(word.starts_with("-fno-") ? 5 : 2), kFeatures);
  if (word.starts_with("-W")) return !contains(word, ",");
  return is_folder_word(word);
}

Strings without_llvm_options(const Strings& words) {
  Strings rest;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "-mllvm") {
      ++at;
    } else if (!words[at].starts_with("-mllvm=")) {
      rest.push_back(words[at]);
    }
  }
  return rest;
}

Strings words_of_variables(const Strings& assignments) {
  Strings words;
  for (const std::string& assignment : assignments) {
    if (!contains(assignment, "_OPTIONS_APPEND=")) continue;
    std::ranges::move(split(assignment.substr(assignment.find('=') + 1), ' '), std::back_inserter(words));
  }
  std::erase(words, "");
  return words;
}

std::optional<std::string> first_unknown_option(const Strings& words, const Strings& assignments) {
  for (const Strings& given : {words, words_of_variables(assignments)}) {
    for (std::string& word : without_llvm_options(given)) {
      if (!is_plain_option(word)) return std::move(word);
    }
  }
  return std::nullopt;
}

std::string_view macro_of(std::string_view word) {
  if (!word.starts_with("-D") && !word.starts_with("-U")) return {};
  return word.substr(2, word.find_first_of("=( ") - 2);
}

FlagVariables FlagVariables::capture(const char* const* environment) {
  FlagVariables variables;
  for (const char* const* each = environment; each != nullptr && *each != nullptr; ++each) {
    if (!may_add_flags(*each)) continue;
    const std::string_view assignment = *each;
    const bool matters = starts_with_any(assignment, kAmdVariables) || assignment.starts_with(kCpath) ||
                         assignment.starts_with(kCplusPath);
    if (matters && assignment.find('=') + 1 < assignment.size()) variables.assignments_.emplace_back(assignment);
  }
  std::sort(variables.assignments_.begin(), variables.assignments_.end());
  return variables;
}

void FlagVariables::add_folders(Vendor vendor, Options& options) const {
  for (const std::string_view assignment : assignments_) {
    if (vendor == Vendor::kNvidia || starts_with_any(assignment, kAmdVariables)) continue;
    for (const std::string& folder : split(assignment.substr(assignment.find('=') + 1), ':')) {
      add_folder(options, assignment.starts_with(kCpath) ? "-I" : "-isystem", folder);
    }
    sort_words(options.words);
  }
}

Strings FlagVariables::for_compiler(Vendor vendor) const {
  Strings chosen;
  for (const std::string& assignment : assignments_) {
    if (vendor == Vendor::kAmd && starts_with_any(assignment, kAmdVariables)) chosen.push_back(assignment);
  }
  return chosen;
}

}  // namespace hipjit
