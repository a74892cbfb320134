#include "hipjit/cache/pack/packing.h"

#include <filesystem>
#include <map>
#include <set>

#include "hipjit/artifact/choice.h"
#include "hipjit/artifact/codec.h"
#include "hipjit/artifact/item.h"
#include "hipjit/artifact/key.h"
#include "hipjit/artifact/twin_files.h"
#include "hipjit/cache/pack/pack.h"

namespace hipjit {
namespace {

using Kind = Dependency::Kind;

// The headers that an entry read, without their roots: it does not matter in which search folder one was found.
std::vector<std::pair<std::string_view, Digest>> headers_read(const Entry& entry) {
  std::vector<std::pair<std::string_view, Digest>> headers;
  for (const Dependency& each : entry.dependencies) {
    if (each.kind == Kind::kFile) headers.emplace_back(each.path, each.digest);
  }
  std::ranges::stable_sort(headers, {}, [](const auto& header) { return header.first; });
  headers.erase(std::unique(headers.begin(), headers.end()), headers.end());
  return headers;
}

// A header that one entry read, and for which the other found different text or nothing. Null if there is none.
const Dependency* header_that_differs(const Entry& a, const Entry& b) {
  for (const auto& [reader, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const auto others = headers_read(*other);
    const std::set<std::pair<std::string_view, Digest>> read_by_other(others.begin(), others.end());
    std::set<std::string_view> looked_for;
    for (const Dependency& each : other->dependencies) looked_for.insert(each.path);
    for (const Dependency& each : reader->dependencies) {
      const bool is_of_both = each.kind == Kind::kFile && is_users(each) && looked_for.contains(each.path);
      if (is_of_both && !read_by_other.contains({each.path, each.digest})) return &each;
    }
  }
  return nullptr;
}

// The digest of the file that the search finds in place of a header that is gone, if it finds one.
std::optional<Digest> digest_of_moved(const Dependency& header, const SearchRoots& roots) {
  // A header beside it may have included "lib/a.h" as "a.h". If their folder is gone too, all were left out on purpose.
  const std::string place = roots.path_of(header);
  const bool has_neighbours = !place.empty() && status_of(folder_of(place));
  for (std::string path = header.path;; path.erase(0, path.find('/') + 1)) {
    for (std::uint32_t root = 0; root < roots.folders.size(); ++root) {
      if (root == kCompilerRoot) continue;
      const auto digest = digest_of_file(roots.path_of({.root = root, .path = path, .kind = {}, .digest = {}}));
      if (digest) return digest;
    }
    if (!has_neighbours || !contains(path, "/")) return std::nullopt;
  }
}

void warn_of_twins(const std::vector<EntryPtr>& entries, Log& log) {
  std::map<Digest, std::map<std::pair<Digest, std::vector<Dependency>>, EntryPtr>> by_source;
  for (const EntryPtr& entry : entries) {
    auto& known = by_source[entry->source];
    if (entry->dependencies.empty() || !known.try_emplace({entry->program, entry->dependencies}, entry).second)
      continue;
    for (const auto& [variant, other] : known) {
      if (!are_twins(*other, *entry)) continue;
      log.warn_once(entry->source.hex(), describe_conflict(*other, *entry));
      break;
    }
  }
}

// Whether a path below an include folder is in ROCm, in CUDA or in the C++ library. Users install their own headers
// beside those, in /usr/local or in a conda environment. A name that is missing here costs a miss, never wrong code.
bool is_vendors_header(std::string_view path) {
  // A folder ends in a slash, and a file before its suffix.
  static const auto* const kNames = new Strings(split(
      "amd_comgr/ c++/ cccl/ ck/ ck_tile/ cooperative_groups/ crt/ cub/ cuda/ half/ hip/ hipblas/ hipblaslt/ hipcub/ "
      "hipfft/ hiprand/ hsa/ nv/ rocblas/ rocm-core/ rocprim/ rocrand/ rocwmma/ tbb/ thrust/ "
      "builtin_types. channel_descriptor. cooperative_groups. cuComplex. cuda. cuda_awbarrier. cuda_bf16. "
      "cuda_device_runtime_api. cuda_fp16. cuda_fp4. cuda_fp6. cuda_fp8. cuda_pipeline. cuda_pipeline_helpers. "
      "cuda_pipeline_primitives. cuda_runtime. cuda_runtime_api. cuda_stdint. device_atomic_functions. "
      "device_launch_parameters. device_types. driver_functions. driver_types. library_types. math_constants. mma. "
      "rocm_version. surface_indirect_functions. surface_types. texture_indirect_functions. texture_types. "
      "vector_functions. vector_types.",
      ' '));
  return starts_with_any(path, *kNames);
}

constexpr std::string_view kLocalHeaders = "/usr/local/include/";

// A pack pins the system's headers, and so the search that led to them. But the user may yet install a header that
// __has_include did not find anywhere.
std::vector<Dependency> dependencies_to_pack(const Entry& entry) {
  std::set<std::string_view> names_read;
  for (const Dependency& each : entry.dependencies) {
    if (each.kind == Kind::kFile) names_read.insert(file_name_of(each.path));
  }
  std::vector<Dependency> kept;
  std::ranges::copy_if(entry.dependencies, std::back_inserter(kept), [&](const Dependency& each) {
    if (each.kind != Kind::kAbsent || each.root != kNoRoot || !each.path.starts_with(kLocalHeaders))
      return is_users(each);
    const std::string_view name = file_name_of(each.path);
    return contains(name, ".") && !names_read.contains(name) &&
           !is_vendors_header(each.path.substr(kLocalHeaders.size()));
  });
  return kept;
}

EntryPtr for_pack(const Entry& cached) {
  auto entry = std::make_shared<Entry>(cached);
  const ProgramKeyInputs inputs = decode_key_inputs(cached.key_inputs);
  if (std::ranges::none_of(inputs.options, asks_for_remarks)) entry->log.clear();
  if (!inputs.hiprtc_name.empty()) entry->program = program_key(inputs);  // see kAnyHiprtcName
  entry->compile_microseconds = 0;
  if (!entry->embedded_roots.empty()) {
    entry->embedded_roots.clear();
    entry->embedded_spelling = {};
    entry->key = entry_key(*entry);
    if (!id_of(*entry).empty()) entry->key = key_with_text(entry->key, {entry->source, entry->dynamic_shared});
  }
  entry->dependencies = dependencies_to_pack(cached);
  return entry;
}

// Drops each entry for all of whose names another compiler's entry is current. With both, a pack would serve neither.
void drop_superseded(std::vector<EntryPtr>& entries, const std::function<bool(const Entry&)>& is_current) {
  std::map<Digest, std::vector<EntryPtr>> by_name;
  for (const EntryPtr& entry : entries) {
    for (const Digest& index : name_indexes_of(*entry)) by_name[index].push_back(entry);
  }
  std::erase_if(entries, [&](const EntryPtr& old) {
    const auto supersedes = [&](const EntryPtr& other) {
      const bool serves_alike = name_indexes_of(*other) == name_indexes_of(*old) ||
                                (!other->serves_only_its_names && !old->serves_only_its_names);
      return other->compiler != old->compiler && other->target == old->target && other->source == old->source &&
             serves_alike && header_that_differs(*old, *other) == nullptr && is_current(*other);
    };
    const auto is_superseded = [&](const Digest& index) { return std::ranges::any_of(by_name[index], supersedes); };
    return !is_choice(*old) && std::ranges::all_of(name_indexes_of(*old), is_superseded);
  });
}

}  // namespace

bool is_users(const Dependency& dependency) {
  if (dependency.kind == Kind::kTool || dependency.kind == Kind::kListing) return false;
  if (dependency.root != kNoRoot && dependency.root != kCompilerRoot) return true;
  const bool is_file = dependency.kind == Kind::kFile || dependency.kind == Kind::kTwin;
  const std::string_view shared = dependency.root == kCompilerRoot ? "include/" : kLocalHeaders;
  if (is_file && dependency.path.starts_with(shared)) return !is_vendors_header(dependency.path.substr(shared.size()));
  if (dependency.root == kCompilerRoot) return false;
  return is_file ? !is_system_path(dependency.path) : !is_in_system_installation(dependency.path);
}

bool is_up_to_date_in_pack(const Entry& entry, const SearchRoots& roots) {
  const auto is_current = [&](const Dependency& each) { return is_up_to_date_in_pack(each, entry, roots); };
  return std::ranges::all_of(entry.dependencies, is_current) && changed_twin(entry.dependencies, roots) == nullptr;
}

bool is_up_to_date_in_pack(const Dependency& dependency, const Entry& entry, const SearchRoots& roots) {
  if (dependency.kind == Kind::kTwin) return true;
  const std::string path = roots.path_of(dependency);
  const auto status = path.empty() ? std::nullopt : status_of(path);
  if (!status) {
    const auto moved = dependency.kind == Kind::kFile ? digest_of_moved(dependency, roots) : std::nullopt;
    return !moved || moved == dependency.digest;
  }
  if (dependency.kind == Kind::kFile) return digest_of_file(path) == dependency.digest;
  if (dependency.kind == Kind::kFolder && status->folder) return true;
  // Something is now where nothing was. That does no harm if it is a header that was read from a later folder.
  const auto is_same_header = [&](const std::string& relative) {
    const auto here =
        digest_of_file(roots.path_of({.root = dependency.root, .path = relative, .kind = {}, .digest = {}}));
    return std::ranges::any_of(entry.dependencies, [&](const Dependency& read) {
      return read.kind == Kind::kFile && read.root > dependency.root && read.path == relative && here == read.digest;
    });
  };
  if (!status->folder) return is_same_header(dependency.path);
  // Release 1.0 stored only the folder where a lookup ended, and not the name that it wanted there. So each file in the
  // folder must be harmless.
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(path, error), end; !error && each != end;
       each.increment(error)) {
    if (!each->is_directory(error) &&
        !is_same_header(join_path(dependency.path, each->path().lexically_relative(path).string())))
      return false;
  }
  return !error;
}

bool are_twins(const Entry& a, const Entry& b) {
  if (a.dependencies == b.dependencies || header_that_differs(a, b) == nullptr) return false;
  if (a.program == b.program) return true;
  const auto for_any_target = [](const Entry& entry) {
    ProgramKeyInputs inputs = decode_key_inputs(entry.key_inputs);
    inputs.processor.clear();
    inputs.machine.clear();
    inputs.variables.clear();
    return program_key(inputs);
  };
  // Two targets may read headers of one name from different folders, so only a difference in one place counts.
  const auto differs_in_b = [&](const Dependency& own) {
    const auto place = [](const Dependency& each) { return std::tie(each.root, each.path); };
    const auto others = std::ranges::equal_range(b.dependencies, place(own), {}, place);
    return !others.empty() && own.kind != Kind::kTwin && !is_among(own, others);
  };
  return !is_choice(a) && for_any_target(a) == for_any_target(b) && std::ranges::any_of(a.dependencies, differs_in_b);
}

// Entries with the same compiler, text and headers may differ in code, since they may have different names.
bool are_in_conflict(const Entry& a, const Entry& b) {
  // Two tunings of one program may have tried other candidates, and so have read other headers.
  if (is_choice(a)) return a.target == b.target && (a.source != b.source || header_that_differs(a, b) != nullptr);
  return a.target == b.target && a.code != b.code &&
         (a.compiler != b.compiler || a.source != b.source || headers_read(a) != headers_read(b));
}

std::string describe_conflict(const Entry& a, const Entry& b) {
  const std::string both = cat("packed entries ", a.key.hex().substr(0, 12), " and ", b.key.hex().substr(0, 12), " of ",
                               a.source_name, " for ", a.target, a.target == b.target ? "" : " and " + b.target);
  if (a.source != b.source)
    return cat(both, " are of two texts under one id, so neither is served while HIPJIT_CHECK_GENERATORS is off");
  const Dependency* header = header_that_differs(a, b);
  return cat(both, " differ only in ",
             header == nullptr && a.compiler != b.compiler
                 ? "their compiler or release of hipjit, so neither is served; use one pack, from hipjit warm --pack"
                 : cat("headers", header != nullptr ? ", such as " + header->path : "",
                       ", so neither is served where those are absent; give each source a tag"));
}

bool are_for_same_request(const Entry& choice, const Entry& other) {
  const bool has_same_text = choice.source == other.source || choice.source == choice.program;
  return choice.program == other.program && choice.target == other.target && has_same_text &&
         header_that_differs(choice, other) == nullptr;
}

bool is_replaced_by(const Entry& choice, const Entry& other) {
  if (!are_for_same_request(choice, other)) return false;
  const StoredChoice own = choice_in(choice);
  const StoredChoice later = choice_in(other);
  if (std::pair(later.tuned_at, other.key) <= std::pair(own.tuned_at, choice.key)) return false;
  if (!own.method || !later.method || later.method->is_withdrawn) return true;
  return !why_not_enough(
      other,
      {.needs_check = own.method->was_checked, .budget = own.method->tried, .time_limit = own.method->time_limit});
}

void drop_replaced_choices(std::vector<EntryPtr>& entries) {
  std::map<std::pair<Digest, std::string>, std::vector<EntryPtr>> by_question;
  for (const EntryPtr& entry : entries) {
    if (is_choice(*entry)) by_question[{entry->program, entry->target}].push_back(entry);
  }
  std::erase_if(entries, [&](const EntryPtr& entry) {
    const auto replaces_it = [&](const EntryPtr& other) { return is_replaced_by(*entry, *other); };
    return is_choice(*entry) && std::ranges::any_of(by_question.at({entry->program, entry->target}), replaces_it);
  });
}

void pack_entries(const std::string& path, std::vector<EntryPtr> entries, Log& log,
                  const std::function<bool(const Entry&)>& is_current) {
  drop_replaced_choices(entries);
  for (EntryPtr& entry : entries) entry = for_pack(*entry);
  if (is_current) drop_superseded(entries, is_current);
  std::map<Digest, std::vector<EntryPtr>> by_name;
  for (const EntryPtr& entry : entries) {
    for (const Digest& index : name_indexes_of(*entry)) {
      for (const EntryPtr& other : by_name[index]) {
        if (other->source == entry->source && are_in_conflict(*other, *entry))
          log.warn_once(entry->source.hex(), describe_conflict(*other, *entry));
      }
      by_name[index].push_back(entry);
    }
  }
  warn_of_twins(entries, log);
  write_pack(path, entries);
}

}  // namespace hipjit
