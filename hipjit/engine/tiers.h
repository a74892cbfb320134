#pragma once

#include <optional>
#include <vector>

#include "hipjit/cache/disk/disk_tier.h"
#include "hipjit/cache/memory_tier.h"
#include "hipjit/cache/pack/pack_tier.h"
#include "hipjit/cache/remote/remote_tier.h"
#include "hipjit/engine/compilers.h"
#include "hipjit/engine/request/outcome.h"

namespace hipjit {

// The tiers of one Jit, and the order in which they are searched. Thread-safe.
class Tiers {
 public:
  // The arguments must outlive it.
  Tiers(const Config& config, const CacheFolder& folder, Compilers& compilers, DigestMemo& digests, Log& log,
        const DiskCache::Writer& write);

  // These give the answer an entry if a tier has one. Its query gets the compiler once a tier has use for that.
  void find_on_this_machine(Answer& answer) { find_in(on_this_machine, answer); }
  // What the server gives is kept on this machine.
  void find_anywhere(Answer& answer);
  // What the server gives is not kept.
  void peek(Answer& answer) { find_in(all_, answer); }

  // Gives an entry to each tier of this machine. Returns whether the machine's other processes will find it.
  bool keep(const EntryPtr& entry, const Attachments& attachments = {});
  // The same for an answer's entry, with its source and its recipe.
  bool keep(const Answer& answer);
  void note_hit(const Answer& answer);
  // From the cache on disk. Trouble is a warning.
  void remove_other_answers(const Entry& kept, const Query& query);
  // The cache on disk, and after it the one that is only read.
  std::vector<EntryReader*> disk_caches();

  MemoryTier memory;
  PackTier packs;
  DiskTier disk;
  std::optional<DiskTier> read_only_disk;  // see CacheFolder::read_only_path
  std::unique_ptr<RemoteTier> remote;      // null if there is no server
  std::vector<Tier*> on_this_machine;

 private:
  void find_in(const std::vector<Tier*>& searched, Answer& answer);
  EntryPtr find_in_packs(Request& request);
  EntryPtr find_in_packs(Query& query);

  const Config& config_;
  const CacheFolder& folder_;
  Compilers& compilers_;
  DigestMemo& digests_;
  Log& log_;
  std::vector<Tier*> all_;
};

}  // namespace hipjit
