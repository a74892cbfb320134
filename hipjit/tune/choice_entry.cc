#include "hipjit/tune/choice_entry.h"

#include "hipjit/artifact/codec.h"
#include "hipjit/base/library.h"

namespace hipjit {
namespace {

using Kind = Dependency::Kind;

// One name may stand for GPUs that are partitioned in different ways, and the host's names no processor.
Digest model_of(const Device& device) {
  Hasher hasher;
  hasher.add(device.name()).add(device.limits().multiprocessors);
  if (vendor_of(device.target().name()) != Vendor::kHost) return hasher.finish();
  static const std::string kProcessor = machine_for(Vendor::kHost, {"-march=native"});
  return hasher.add(kProcessor).finish();
}

[[noreturn]] void refuse_to_store(const std::string& cause) { throw Error(ErrorCode::kUnsupported, cause); }

}  // namespace

void ChoiceDependencies::add(const Provenance& from) try {
  if (from.file_text && !is_in_key(*from.file_text)) add_source_file(from.roots, *from.file_text);
  if (!from.entry) return;
  if (from.origin == Origin::kPack) return add_packed(from);
  if (!from.entry->is_cacheable) refuse_to_store(cat(from.entry->source_name, " cannot be cached"));
  if (from.entry->compiler != request_.query.compiler) refuse_to_store("the compiler has changed");
  for (const Dependency& each : from.entry->dependencies) add(each, from.roots);
} catch (const Error& error) {
  why_unknown = error.what();
}

void ChoiceDependencies::add(const Dependency& dependency, const SearchRoots& roots) {
  if (dependency.kind == Kind::kTwin) return;  // it means something only beside the others of its own compile
  if (const auto adopted = request_.query.roots.adopt(dependency, roots)) all_.insert(*adopted);
}

bool ChoiceDependencies::is_in_key(const Digest& text) const {
  const auto has_it = [&](const ProgramDefinition& each) { return each.text && each.text->digest == text; };
  return has_it(program_) || std::ranges::any_of(program_.parts, [&](const auto& part) { return has_it(*part); });
}

// Of another Program than the one that is tuned.
void ChoiceDependencies::add_source_file(const SearchRoots& roots, const Digest& text) {
  Dependency file{
      .root = kSourceRoot, .path = std::string(file_name_of(roots.source_name)), .kind = Kind::kFile, .digest = {}};
  const std::string bytes = read_file(roots.path_of(file), kLargestSource);
  file.digest = digest_of(bytes);
  if (file.digest != text && make_text(bytes, file.path)->digest != text) refuse_to_store(file.path + " has changed");
  add(file, roots);
}

// Packed code serves without its headers, and for as long as its pack is the same.
void ChoiceDependencies::add_packed(const Provenance& from) {
  for (Dependency each : from.entry->dependencies) {
    if (each.kind == Kind::kFile && !status_of(from.roots.path_of(each)))
      each = {.root = each.root, .path = each.path, .kind = Kind::kAbsent, .digest = {}};
    if (is_up_to_date(each, from.roots, engine_.digests)) add(each, from.roots);
  }
  Strings files = pack_files_in(engine_.config.packs);
  for (const std::span<const std::byte> pack : engine_.config.packs_in_memory) {
    files.push_back(loaded_file_at(pack.data()));
    if (files.back().empty()) refuse_to_store("its code may be from a pack in memory that is not part of the program");
  }
  for (const std::string& pack : files) {
    if (const auto digest = engine_.digests.file(pack))
      all_.insert({.path = pack, .kind = Kind::kTool, .digest = *digest});
  }
}

Digest space_key(Engine& engine, const ProgramDefinition& program, const TuneJob& job) {
  const Request request = make_request(program, target_for_device(program, job.device.target()), {}, engine.config);
  return Hasher().add(request.query.program).add(job.space.digest()).add(model_of(job.device)).finish();
}

Request request_for_choice(Engine& engine, const ProgramDefinition& program, const TuneJob& job) {
  Request request = make_request(program, target_for_device(program, job.device.target()), {}, engine.config);
  engine.generated_texts.check_ids(request);
  Query& query = request.query;
  query.program =
      Hasher().add("choice").add(query.program).add(job.id).add(job.space.digest()).add(model_of(job.device)).finish();
  if (job.options.cold_cache) query.program = Hasher().add(query.program).add("cold cache").finish();
  query.generic_program.reset();
  query.compiler = Digest{};  // a machine with no compiler can still tune among packed code
  for (const Request& part : std::exchange(request.parts, {})) {
    if (part.query.generated) {
      const Digest before = query.generated.value_or(GeneratedDigest{}).text;
      query.generated = {.text = key_with_text(before, *part.query.generated)};
    }
    const SearchRoots& own = part.query.roots;
    for (const std::string& folder : own.folders) {
      query.roots.folders.push_back(folder.empty() ? "" : join_path(own.working_directory, folder));
    }
  }
  query.choice = {.needs_check = job.is_judged(),
                  .budget = job.options.budget,
                  .time_limit = job.time_limit(),
                  .can_tune = engine.config.tune != TuneMode::kOff && !engine.config.no_compile};
  return request;
}

std::shared_ptr<Entry> make_choice_entry(const Request& request, const StoredChoice& choice,
                                         std::vector<Dependency> dependencies, std::chrono::microseconds time_taken) {
  auto entry = std::make_shared<Entry>();
  entry->program = request.query.program;
  entry->compiler = request.query.compiler.value_or(Digest{});
  const GeneratedDigest generated = request.query.generated.value_or(GeneratedDigest{.text = entry->program});
  entry->source = generated.text;
  entry->dynamic_shared = generated.dynamic_shared;
  entry->target = request.query.target.name();
  entry->compile_microseconds = static_cast<std::uint64_t>(time_taken.count());
  entry->source_name = request.source->listed_name();
  entry->key_inputs = encode_key_inputs(request.key_inputs);
  put_choice(choice, *entry);
  entry->dependencies = std::move(dependencies);
  // A checked choice and one from a larger budget live side by side, since neither serves the other's requests.
  const ChoiceMethod& method = choice.method.value();
  entry->key = Hasher()
                   .add(entry_key(*entry))
                   .add(method.was_checked ? 1U : 0U)
                   .add(method.is_exhaustive ? 0 : method.tried)
                   .finish();
  if (request.query.generated) entry->key = key_with_text(entry->key, generated);
  return entry;
}

}  // namespace hipjit
