#include "hipjit/engine/explain.h"

#include <set>

#include "hipjit/artifact/codec.h"
#include "hipjit/artifact/twin_files.h"
#include "hipjit/base/file.h"
#include "hipjit/cache/pack/packing.h"
#include "hipjit/compile/job/options.h"

namespace hipjit {
namespace {

// The hipcc stand-in's placeholder for a path says no more than how long its folder and its name are.
std::string readable_word(const std::string& word) {
  if (!is_hipcc_option(word) || !contains(word, "~")) return word;
  const std::string path = word.substr(kHipccOption.size() + 1);
  return cat("line tables for a folder of ", folder_of(path).size(), " bytes and a name of ",
             file_name_of(path).size());
}

// One string an option, with the number of each folder.
Strings readable(const Strings& words) {
  Strings options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool has_value = i + 1 < words.size() && (words[i + 1] == kFolderMark || takes_value(words[i]));
    options.push_back(has_value ? words[i] + " " + words[i + 1] : readable_word(words[i]));
    if (has_value) ++i;
  }
  return options;
}

// What two options must share to be one option with two values.
std::string_view subject_of(std::string_view option) {
  if (!macro_of(option).empty()) return macro_of(option);
  return option.substr(0, option.starts_with("-O") ? 2 : option.find_first_of("= "));
}

void compare_lists(std::string_view what, Strings now, Strings before, Strings& reasons) {
  if (now == before) return;
  std::erase_if(now, [&](const std::string& each) {
    const auto same = std::find(before.begin(), before.end(), each);
    if (same == before.end()) return false;
    before.erase(same);
    return true;
  });
  if (now.empty() && before.empty()) reasons.push_back(cat("the ", what, "s are in another order"));
  for (const std::string& each : now) {
    const auto old =
        std::find_if(before.begin(), before.end(), [&](auto& o) { return subject_of(o) == subject_of(each); });
    reasons.push_back(cat(what, " ", each, old == before.end() ? " is new" : " was " + *old));
    if (old != before.end()) before.erase(old);
  }
  for (const std::string& each : before) reasons.push_back(cat(what, " ", each, " is gone"));
}

// Both lists are sorted.
void compare_headers(const std::vector<HeaderDigest>& now, const std::vector<HeaderDigest>& before, Strings& reasons) {
  for (const HeaderDigest& header : now) {
    const auto old = std::ranges::equal_range(before, header.name, {}, &HeaderDigest::name);
    if (old.empty() || old.front() != header)
      reasons.push_back(cat("header ", header.name, old.empty() ? " is new" : " changed"));
  }
  for (const HeaderDigest& header : before) {
    if (!std::ranges::binary_search(now, header.name, {}, &HeaderDigest::name)) {
      reasons.push_back(cat("header ", header.name, " is gone"));
    }
  }
}

std::string describe_change(const Dependency& dependency, const SearchRoots& roots) {
  const std::string path = roots.path_of(dependency);
  if (dependency.kind == Dependency::Kind::kTool || dependency.kind == Dependency::Kind::kListing)
    return "compiler changed";
  if (dependency.kind == Dependency::Kind::kFile) {
    return cat("header ", dependency.path, is_regular_file(path) ? " changed" : " is gone");
  }
  if (!is_regular_file(path)) return cat("folder ", path, " is new");
  return cat("header ", dependency.path, " is new: ", replace_all(path, "/./", "/"));
}

// Of the entries that it is shown, finds the one nearest to a request that missed, and says how the two differ.
class NearestEntry {
 public:
  NearestEntry(const Request& request, std::optional<std::string> why_no_compiler, DigestMemo& digests)
      : request_(request), query_(request.query), why_no_compiler_(std::move(why_no_compiler)), digests_(digests) {}

  // Of equally near entries, the first stays.
  void consider(const Entry& entry, Origin origin);
  [[nodiscard]] Explanation explanation() const { return nearest_; }

 private:
  [[nodiscard]] bool has_same_source(const Entry& entry) const;
  [[nodiscard]] bool is_related(const Entry& entry) const;
  [[nodiscard]] Strings differences(const Entry& entry, Origin origin) const;
  void compare_names(const Entry& entry, Origin origin, Strings& reasons) const;
  void compare_files(const Entry& entry, Origin origin, Strings& reasons) const;

  const Request& request_;
  const Query& query_;
  const std::optional<std::string> why_no_compiler_;
  DigestMemo& digests_;
  std::set<std::pair<Digest, Origin>> seen_;
  Explanation nearest_{.reasons = {"nothing like it is cached"}};
  std::size_t distance_ = SIZE_MAX;
};

void NearestEntry::consider(const Entry& entry, Origin origin) {
  if (is_choice(entry) ? entry.program != query_.program : query_.choice.has_value()) return;
  if (is_absence(entry) || !seen_.emplace(entry.key, origin).second || !is_related(entry)) return;
  Strings reasons = differences(entry, origin);
  const std::size_t distance = 2 * reasons.size() + (has_same_source(entry) ? 0 : 1);
  if (reasons.empty() || distance >= distance_) return;
  nearest_ = {.key = entry.key.hex(), .reasons = std::move(reasons)};
  distance_ = distance;
}

bool NearestEntry::has_same_source(const Entry& entry) const {
  return decode_key_inputs(entry.key_inputs).source == request_.key_inputs.source;
}

// Unnamed sources all share one name.
bool NearestEntry::is_related(const Entry& entry) const {
  if (has_same_source(entry) || request_.source->is_file()) return true;
  const TextPtr& text = request_.source->text;
  return text && std::ranges::any_of(entry.kernels, [&](const KernelInfo& kernel) {
           return contains(text->bytes, kernel.name.substr(0, kernel.name.find_first_of("<:")));
         });
}

Strings NearestEntry::differences(const Entry& entry, Origin origin) const {
  Strings reasons;
  const ProgramKeyInputs& now = request_.key_inputs;
  const ProgramKeyInputs before = decode_key_inputs(entry.key_inputs);
  if (now.source != before.source || now.generated != before.generated) reasons.emplace_back("source changed");
  if (reasons.empty() && !has_right_text(entry, query_)) {
    reasons.emplace_back(
        "the generator gives another text, or size of shared memory, than it did; warm or record it again, or set "
        "HIPJIT_CHECK_GENERATORS=0 if its texts differ in nothing that matters");
  }
  compare_headers(now.headers, before.headers, reasons);
  compare_lists("option", readable(now.options), readable(before.options), reasons);
  compare_lists("variable", now.variables, before.variables, reasons);
  if (now.tag != before.tag) reasons.emplace_back("tag changed");
  if (now.hiprtc_name.empty() != before.hiprtc_name.empty()) {
    reasons.emplace_back("only one of the two is a program of hipjit run");
  } else if (now.hiprtc_name != before.hiprtc_name && request_.source->name != before.hiprtc_name) {
    reasons.push_back(cat("the program's name ", request_.source->name, " was ", before.hiprtc_name));
  }
  if (!has_right_target(entry, query_)) {
    reasons.push_back(cat("target ", query_.target.name(), " was ", entry.target));
  } else if (now.machine != before.machine) {
    reasons.push_back(cat("machine ", now.machine, " was ", before.machine));
  }
  if (const auto lack = query_.choice ? why_not_enough(entry, *query_.choice) : std::nullopt) reasons.push_back(*lack);
  compare_names(entry, origin, reasons);
  if (vendor_of(entry.target) == vendor_of(now.processor)) compare_files(entry, origin, reasons);
  return reasons;
}

void NearestEntry::compare_names(const Entry& entry, Origin origin, Strings& reasons) const {
  if (origin == Origin::kPack ? has_right_names_in_pack(entry, query_) : has_right_names(entry, query_)) return;
  Strings held;
  for (const LoweredName& name : entry.names) held.push_back(name.expression);
  Strings missing;
  std::ranges::set_difference(query_.names, held, std::back_inserter(missing));
  if (!missing.empty()) {
    reasons.push_back(cat("kernel ", join(missing, ", "), " was not compiled"));
  } else {
    reasons.push_back(
        cat("it was compiled together with ", quote(join(held, ", ")), ", and serves only a request for all of those"));
  }
}

void NearestEntry::compare_files(const Entry& entry, Origin origin, Strings& reasons) const {
  const auto add = [&](std::string reason) {
    if (!is_among(reason, reasons)) reasons.push_back(std::move(reason));
  };
  const bool is_packed = origin == Origin::kPack;
  const bool has_other_compiler = !is_packed && entry.compiler != query_.compiler;
  if (has_other_compiler) add(why_no_compiler_.value_or("compiler changed"));
  if (!has_right_embedded_paths(entry, query_))
    add("a path changed, and the code depends on it (__FILE__, assert or -g)");
  for (const Dependency& each : entry.dependencies) {
    // Another compiler's own files would only repeat that it changed.
    if (has_other_compiler && !is_users(each)) continue;
    if (is_packed ? !is_up_to_date_in_pack(each, entry, query_.roots) : !is_up_to_date(each, query_.roots, digests_)) {
      add(describe_change(each, query_.roots));
    }
  }
  if (const Dependency* twin = changed_twin(entry.dependencies, query_.roots))
    add(cat("header ", twin->path, " was a link to another and is now a copy of it, or the reverse"));
}

}  // namespace

Explanation nearest_entry(Request request, Tiers& tiers, Compilers& compilers, DigestMemo& digests) {
  Query& query = request.query;
  if (const PackMatch packed = tiers.packs.match(query); packed.rival) {
    return {.key = packed.best->key.hex(), .reasons = {describe_conflict(*packed.best, *packed.rival)}};
  }
  std::optional<std::string> why_no_compiler;
  try {
    if (!has_compiler(query)) use_compiler(compilers.find_current(vendor_of(query.target.name())), query);
  } catch (const Error& error) {
    why_no_compiler = error.what();
  }
  if (!request.parts.empty()) return {.reasons = {why_no_compiler.value_or("its parts have not been linked")}};
  NearestEntry nearest(request, why_no_compiler, digests);
  for (const Digest& index :
       {query.index(), source_index(request.key_inputs.source), source_name_index(request.source->listed_name())}) {
    for (Tier* tier : tiers.on_this_machine) {
      tier->visit(index, [&](const Entry& entry) { nearest.consider(entry, tier->origin); });
    }
  }
  return nearest.explanation();
}

}  // namespace hipjit
