#pragma once

#include <chrono>
#include <cstdint>

namespace hipjit {

// New fields are only added at the end.
struct Counters {
  std::uint64_t memory_hits = 0;
  std::uint64_t pack_hits = 0;
  std::uint64_t disk_hits = 0;  // includes requests that waited for another process's compile
  std::uint64_t misses = 0;
  std::uint64_t compiles = 0;      // those that failed included
  std::uint64_t cache_errors = 0;  // times that a cache, a pack or the server could not be read or written
  std::chrono::microseconds compile_time{0};
  std::chrono::microseconds saved_time{0};  // what the entries that hit took to compile
  std::uint64_t remote_hits = 0;            // includes requests that waited for another machine's compile
  std::uint64_t remote_uploads = 0;
};

}  // namespace hipjit
