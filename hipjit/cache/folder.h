// Where the cache lives, which files are ours, and how they share the size bound.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "hipjit/base/log.h"

namespace hipjit {

struct CacheFolder {
  std::string path;  // absolute; empty if there is no cache
  std::uint64_t max_size = 0;

  explicit operator bool() const { return !path.empty(); }

  // Each is empty if there is no cache.
  [[nodiscard]] std::string data() const { return file("cache.mdb"); }
  [[nodiscard]] std::string next_data() const { return file("cache.mdb.new"); }
  [[nodiscard]] std::string uses() const { return file("cache.uses"); }
  [[nodiscard]] std::string digests() const { return file("cache.digests"); }
  [[nodiscard]] std::string counters() const { return file("cache.counters"); }
  [[nodiscard]] std::string flights() const { return file("cache.flights"); }
  [[nodiscard]] std::string headers() const { return file("cache.headers"); }

  [[nodiscard]] std::uint64_t data_bound() const;
  [[nodiscard]] std::uint64_t uses_size() const;
  [[nodiscard]] std::uint64_t headers_bound() const { return max_size / 8; }
  // The size of all our files.
  [[nodiscard]] std::uint64_t bytes() const;

 private:
  [[nodiscard]] std::string file(const char* name) const { return path.empty() ? path : path + "/" + name; }
};

void fields(auto& archive, CacheFolder& folder) { archive(folder.path, folder.max_size); }

// Below this, the fixed files would leave no room for entries.
inline constexpr std::uint64_t kSmallestCache = 256 << 10;

// Whether the folder, or the nearest one above it that exists, is on a network file system. LMDB cannot be written
// there, and a server's hiccup would raise SIGBUS in a reader.
bool is_on_network(const std::string& path);

// Picks the folder that `config` asks for and makes it, or warns and falls back: to a private folder on this node,
// then to none.
CacheFolder choose_cache_folder(const Config& config, Log& log,
                                const std::function<bool(const std::string&)>& on_network = is_on_network);

}  // namespace hipjit
