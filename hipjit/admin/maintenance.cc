#include "hipjit/admin/maintenance.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <set>

#include "hipjit/api/jit_state.h"
#include "hipjit/artifact/codec.h"
#include "hipjit/base/library.h"
#include "hipjit/cache/pack/packing.h"
#include "hipjit/cache/saved_counters.h"
#include "hipjit/compile/prepared/prepared_files.h"
#include "hipjit/engine/cache_writer.h"

namespace hipjit::maintenance {
namespace {

using detail::engine_of;

void rewrite(const Jit& jit, StoreAction action, std::uint64_t headers_bound, Removal removal = {}) {
  Engine& engine = engine_of(jit);
  const CacheFolder& folder = engine.folder;
  if (!folder) throw_invalid("there is no cache folder; see HIPJIT_CACHE_DIR");
  if (!status_of(folder.path)) return;
  // Whatever is there in place of the file is not ours to delete.
  if (const auto status = status_of(folder.data()); status && !status->regular) {
    static_cast<void>(std::rename(folder.data().c_str(), temporary_name_for(folder.data() + ".was").c_str()));
  }
  engine.tiers_for_maintenance().disk.cache.run({.action = action, .removal = std::move(removal)});
  trim_prepared_files(folder.headers(), headers_bound);
}

void keep_only_for(const Strings& given_targets, std::vector<EntryPtr>& entries) {
  Strings targets;
  for (const std::string& target : given_targets) targets.push_back(Target::parse(target).name());
  // "gfx90a" also stands for "gfx90a:xnack-".
  const auto is_for = [](const EntryPtr& entry, const std::string& target) {
    return runs_on(entry->target, target) || serves(target, entry->target);
  };
  for (const std::string& target : targets) {
    if (std::ranges::none_of(entries, [&](const EntryPtr& entry) { return is_for(entry, target); })) {
      throw Error(ErrorCode::kNotCached, cat("there is no entry for ", target, ", so the pack was not written"));
    }
  }
  std::erase_if(entries, [&](const EntryPtr& entry) {
    return std::ranges::none_of(targets, [&](const std::string& target) { return is_for(entry, target); });
  });
}

// Those of a named cache folder on a network mount, of which the local cache may hold only some.
void add_shared_entries(Engine& engine, std::vector<EntryPtr>& entries) try {
  RemoteBackend& backend = engine.tiers_for_maintenance().remote->server.backend();
  for (const Digest& digest : keys_in_shared_folder(engine.folder.shared_path)) {
    const ItemKey key(ItemKind::kEntry, digest);
    const std::optional<std::string> value = backend.get_item(key);
    if (!value) continue;  // it has just been pruned
    const Item item = unseal(key, *value);
    if (item.state != ItemState::kGood)
      throw Error(ErrorCode::kIo, cat("entry ", digest.hex(), " is damaged, or is from a later hipjit; remove it"));
    entries.push_back(decode_entry(item));
  }
} catch (const Error& error) {
  throw Error(ErrorCode::kIo, cat("cannot read the cache ", engine.folder.shared_path, ": ", error.what()));
}

// A server cannot be asked to delete. So the choice, and the earlier ones that it hides, are overwritten there by
// copies that serve no request. Returns whether it was a choice, and that has been done.
bool withdraw_choice(RemoteTier& remote, const EntryPtr& entry) {
  if (!entry || !is_choice(*entry) || remote.server.settings.read_only) return false;
  for (const EntryPtr& listed : remote.listed_with(*entry)) {
    if (!is_choice(*listed) || !are_for_same_request(*listed, *entry)) continue;
    StoredChoice choice = choice_in(*listed);
    choice.tuned_at = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    choice.method = {.space = {}, .is_withdrawn = true};
    Entry withdrawn = *listed;
    put_choice(choice, withdrawn);
    remote.server.attempt(RemoteServer::Use::kWrite,
                          [&](RemoteBackend& backend) { backend.put_item(encode_entry(withdrawn)); });
  }
  return remote.server.is_worth_trying(RemoteServer::Use::kWrite);
}

std::string warning_of_remote_copies(RemoteServer& server, const std::vector<Digest>& keys) {
  const std::string name = cat("the remote tier, ", server.settings.display(), ",");
  Strings held;
  try {
    for (const Digest& key : keys) {
      if (server.backend().get_item({ItemKind::kEntry, key})) held.push_back(key.hex());
    }
  } catch (const Error& error) {
    return cat(name, " may give them back; it could not be asked: ", error.what());
  }
  return held.empty() ? "" : cat(name, " still has ", join(held, ", "), ", and gives it back at the next request");
}

}  // namespace

Jit jit_for_queries() {
  return detail::Access::make<Jit>(std::make_shared<detail::JitState>(Config::from_environment(), FolderUse::kQuery));
}

CacheHealth verify(const Jit& jit) {
  Engine& engine = engine_of(jit);
  CacheHealth health{.folder = engine.folder.path, .bytes = engine.tiers_for_maintenance().disk.cache.bytes()};
  try {
    const DiskCache::Health found = engine.tiers_for_maintenance().disk.cache.check();
    health.entries = found.entries;
    health.other_versions = found.other_versions;
    health.damaged = found.damage;
  } catch (const Error& error) {
    health.problem = error.what();
  }
  return health;
}

void repair(const Jit& jit) { rewrite(jit, StoreAction::kRewrite, engine_of(jit).folder.headers_bound()); }

void clear(const Jit& jit) {
  const CacheFolder& folder = engine_of(jit).folder;
  if (!folder.shared_path.empty()) {
    prune_shared_folder(folder.shared_path, 0, std::nullopt);
    unlink(join_path(folder.shared_path, kFolderIdFile).c_str());
  }
  if (!folder && !folder.shared_path.empty()) return;
  rewrite(jit, StoreAction::kReset, 0);
  for (const std::string& file : {folder.uses(), folder.digests(), folder.counters()}) unlink(file.c_str());
  remove_tree(folder.uploads());
  remove_tree(folder.histories());
}

void remove_unused(const Jit& jit, std::chrono::seconds age) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const auto since = now - std::min(age, std::chrono::floor<std::chrono::seconds>(now));
  rewrite(jit, StoreAction::kRewrite, engine_of(jit).folder.headers_bound(),
          {.unused_since = static_cast<std::uint64_t>(since.count())});
}

std::string remove(const Jit& jit, const Strings& keys) {
  Engine& engine = engine_of(jit);
  Tiers& tiers = engine.tiers_for_maintenance();
  const std::string& shared = engine.folder.shared_path;
  std::vector<Digest> present = tiers.disk.cache.keys();
  if (!shared.empty()) std::ranges::copy(keys_in_shared_folder(shared), std::back_inserter(present));
  std::ranges::sort(present);
  present.erase(std::unique(present.begin(), present.end()), present.end());
  Removal removal;
  for (const std::string& key : keys) removal.keys.push_back(key_with_prefix(present, key));
  for (const Digest& key : removal.keys) {
    if (!shared.empty()) remove_from_shared_folder(shared, key);
  }
  std::vector<Digest> left_on_server;
  for (const Digest& key : removal.keys) {
    if (tiers.remote && !withdraw_choice(*tiers.remote, tiers.disk.cache.get(key))) left_on_server.push_back(key);
  }
  if (engine.folder || shared.empty()) rewrite(jit, StoreAction::kRewrite, UINT64_MAX, removal);
  if (!shared.empty())
    return "it is gone from the shared folder too, but other machines keep the copies that they have fetched";
  return tiers.remote ? warning_of_remote_copies(tiers.remote->server, left_on_server) : "";
}

void zero_counters(const Jit& jit) { hipjit::zero_counters(engine_of(jit).folder.counters()); }

std::optional<std::string> why_cannot_write(const Jit& jit) {
  Engine& engine = engine_of(jit);
  try {
    const StoreResult result = engine.folder
                                   ? write_in_worker(engine.workers, {.folder = engine.folder, .lock_timeout_ms = 1000})
                                   : StoreResult{};
    if (result.status == StoreStatus::kBusy) return "another process keeps it locked";
    return result.message.empty() ? std::nullopt : std::optional(result.message);
  } catch (const Error& error) {
    return error.what();
  }
}

bool has_remote(const Jit& jit) { return engine_of(jit).tiers_for_maintenance().remote != nullptr; }

bool has_shared_cache_folder(const Jit& jit) { return !engine_of(jit).folder.shared_path.empty(); }

PrunedFolder prune_remote(const Jit& jit, std::optional<std::chrono::seconds> older_than) {
  if (!has_remote(jit)) throw_invalid("there is no remote tier to prune; see HIPJIT_REMOTE");
  const RemoteSettings& settings = engine_of(jit).tiers_for_maintenance().remote->server.settings;
  if (settings.kind != RemoteKind::kFolder) throw_invalid("only a folder can be pruned; a server has its own expiry");
  if (settings.read_only) throw_invalid("the remote tier cannot be pruned, since HIPJIT_REMOTE says read_only");
  if (!has_shared_cache_folder(jit) && !status_of(settings.folder)) throw_io_error("prune", settings.folder);
  // Such a size turns the local cache off, and says nothing of what others share.
  if (engine_of(jit).config.max_size < kSmallestCache) {
    throw_invalid(cat("to prune a shared folder, HIPJIT_MAX_SIZE must be at least ", kSmallestCache));
  }
  return prune_shared_folder(settings.folder, engine_of(jit).config.max_size, older_than);
}

RemoteStatus check_remote(const Jit& jit) {
  RemoteTier* remote = engine_of(jit).tiers_for_maintenance().remote.get();
  if (remote == nullptr) return {};
  RemoteStatus status{.server = remote->server.settings.display(), .read_only = remote->server.settings.read_only};
  try {
    remote->server.backend().check();
  } catch (const Error& error) {
    status.problem = error.what();
  }
  return status;
}

void pack(const Jit& jit, const std::string& path, const Strings& from, const Strings& targets) {
  Engine& engine = engine_of(jit);
  std::vector<EntryPtr> entries;
  const auto take_all = [&](EntryReader& reader) { std::ranges::move(reader.all(), std::back_inserter(entries)); };
  for (const std::string& each : from) {
    Pack source(each, engine.digests, engine.log);
    take_all(source);
  }
  if (from.empty()) {
    for (EntryReader* cache : engine.disk_caches()) take_all(*cache);
    if (has_shared_cache_folder(jit)) add_shared_entries(engine, entries);
    // That is what a wrong HIPJIT_CACHE_DIR, or a mount that does not answer, looks like.
    if (entries.empty()) throw Error(ErrorCode::kNotCached, "the cache has no entry, so the pack was not written");
  }
  if (!targets.empty()) keep_only_for(targets, entries);
  pack_entries(path, std::move(entries), engine.log, [&](const Entry& entry) {
    const CompilerPtr compiler = engine.compilers.try_find(vendor_of(entry.target));
    return compiler && compiler->identity == entry.compiler;
  });
}

Strings headers_not_precompiled(const Jit& jit) {
  const Strings all = remembered_problems(engine_of(jit).folder.headers());
  const std::set<std::string> distinct(all.begin(), all.end());
  return {distinct.begin(), distinct.end()};
}

Strings pack_files(const Jit& jit) { return pack_files_in(engine_of(jit).config.packs); }

Strings loaded_runtimes() {
  Strings paths{loaded_library("libamdhip64.so"), loaded_library("libcuda.so")};
  std::erase(paths, "");
  return paths;
}

void save(const std::string& path, std::string_view bytes) {
  struct stat raw{};
  if (lstat(path.c_str(), &raw) != 0 || S_ISREG(raw.st_mode)) return replace_file(path, bytes);
  const auto close_file = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close_file)> file(std::fopen(path.c_str(), "wbe"), close_file);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() || std::fflush(file.get()) != 0) {
    throw_io_error("write", path);
  }
}

}  // namespace hipjit::maintenance
