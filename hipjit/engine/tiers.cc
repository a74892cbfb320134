#include "hipjit/engine/tiers.h"

#include "hipjit/cache/file_lease.h"
#include "hipjit/cache/remote/file/backend.h"
#include "hipjit/engine/repeat/recipe.h"

namespace hipjit {

Tiers::Tiers(const Config& config, const CacheFolder& folder, Compilers& compilers, DigestMemo& digests, Log& log,
             const DiskCache::Writer& write)
    : memory(config.memory_size, digests),
      packs(config, digests, log),
      disk(folder, digests, log, write),
      on_this_machine{&memory, &packs, &disk},
      config_(config),
      folder_(folder),
      compilers_(compilers),
      digests_(digests),
      log_(log) {
  if (!folder.read_only_path.empty()) {
    on_this_machine.push_back(
        &read_only_disk.emplace(CacheFolder{.path = folder.read_only_path}, digests, log, nullptr));
  }
  all_ = on_this_machine;
  if (config.remote.empty() && folder.shared_path.empty()) return;
  const RemoteSettings settings =
      config.remote.empty() ? RemoteSettings::for_folder(folder.shared_path) : RemoteSettings::parse(config.remote);
  const auto open = settings.kind == RemoteKind::kFolder ? make_folder_backend : RemoteBackend::open;
  const LocalCache local{.journal_folder = folder.uploads(),
                         .find = [this](const Digest& key) { return disk.cache.get_or_throw(key); }};
  remote = std::make_unique<RemoteTier>(settings, open != nullptr ? open(settings) : nullptr, local, digests, log);
  all_.push_back(remote.get());
}

void Tiers::find_in(const std::vector<Tier*>& searched, Answer& answer) {
  Query& query = answer.request.query;
  const Vendor vendor = vendor_of(query.target.name());
  if (!has_compiler(query)) use_compiler(compilers_.if_found(vendor), query);
  for (Tier* tier : searched) {
    if (!has_compiler(query) && tier->needs_compiler(query)) use_compiler(compilers_.try_find(vendor), query);
    answer.entry = tier == &packs ? find_in_packs(answer.request) : tier->find(query);
    if (!answer.entry) continue;
    answer.origin = tier->origin;
    return;
  }
}

// See kAnyHiprtcName. hipjit 1.0 and 1.1 packed every such program under its name.
EntryPtr Tiers::find_in_packs(Request& request) {
  if (request.source->is_hiprtc_compatible && !packs.is_empty()) {
    Query named = with_key_inputs(request, key_inputs_with_name(request)).query;
    if (EntryPtr entry = find_in_packs(named)) return entry;
  }
  return find_in_packs(request.query);
}

// Two rare kinds of packed entry depend on whether this machine has a compiler, so only they pay for finding it.
EntryPtr Tiers::find_in_packs(Query& query) {
  EntryPtr entry = packs.find(query);
  if (!entry) return nullptr;
  const bool is_unchecked = !has_right_text(*entry, query) && !config_.no_compile;
  const bool has_headers_beside_compiler =
      std::ranges::count(entry->dependencies, kCompilerRoot, &Dependency::root) > 0;
  if (!is_unchecked && !has_headers_beside_compiler) return entry;
  const CompilerPtr compiler = compilers_.try_find(vendor_of(query.target.name()));
  if (!compiler) return entry;
  use_compiler(compiler, query);
  // hipjit 1.0 packed no digest of a generated text. Such code serves only where nothing can be compiled.
  return is_unchecked ? nullptr : packs.find(query);
}

void Tiers::find_anywhere(Answer& answer) {
  find_on_this_machine(answer);
  if (answer.entry || !remote) return;
  Query& query = answer.request.query;
  if (!has_compiler(query)) use_compiler(compilers_.try_find(vendor_of(query.target.name())), query);
  if (!has_compiler(query)) return;
  // One process of a machine asks the server. Use a lease of its own, so that a lookup never waits for another
  // process's compile.
  FileLease lease(folder_.flights());
  lease.acquire(Hasher().add(query.lease_key()).add("fetch").finish(), remote->server.settings.timeout);
  find_in(all_, answer);
  if (answer.entry && (answer.origin != Origin::kRemote || keep(answer))) lease.finish();
}

bool Tiers::keep(const Answer& answer) {
  // Only the disk cache stores attachments.
  return keep(answer.entry, folder_ ? attachments_of(answer) : Attachments());
}

bool Tiers::keep(const EntryPtr& entry, const Attachments& attachments) {
  bool is_shared = false;
  for (Tier* tier : on_this_machine) is_shared |= tier->put(entry, attachments);
  return is_shared;
}

void Tiers::note_hit(const Answer& answer) {
  for (Tier* tier : all_) tier->note_hit(answer.request.query, answer.entry, answer.origin);
}

void Tiers::remove_other_answers(const Entry& kept, const Query& query) try {
  Removal removal;
  disk.cache.visit(query.index(), [&](const Entry& other) {
    if (other.key != kept.key && answers(other, query, digests_)) removal.keys.push_back(other.key);
  });
  if (!removal.keys.empty()) disk.cache.run({.action = StoreAction::kRewrite, .removal = std::move(removal)});
} catch (const Error& error) {
  log_.cache_trouble(folder_.path, cat("cannot remove a choice that is replaced: ", error.what()));
}

std::vector<EntryReader*> Tiers::disk_caches() {
  if (read_only_disk) return {&disk.cache, &read_only_disk->cache};
  return {&disk.cache};
}

}  // namespace hipjit
