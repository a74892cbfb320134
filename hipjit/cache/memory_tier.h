#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "hipjit/base/lru.h"
#include "hipjit/cache/shelf.h"

namespace hipjit {

// The entries that this process used last, bounded in bytes. Thread-safe.
class MemoryTier {
 public:
  explicit MemoryTier(std::uint64_t capacity) : indexes_(capacity), capacity_(capacity) {}

  // As Shelf::find, for a name index.
  EntryPtr find(const Digest& index, const Accept& accept);
  void insert(const EntryPtr& entry);

 private:
  std::mutex mutex_;
  Lru<Digest, std::vector<EntryPtr>, DigestHash> indexes_;
  std::uint64_t capacity_;
};

}  // namespace hipjit
