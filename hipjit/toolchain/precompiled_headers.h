#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "hipjit/base/digest.h"

namespace hipjit {

// Precompiled headers, shared between workers through a bounded folder. A damaged one crashes the compiler, so the
// compiler only ever sees a private copy whose checksum was verified.
class PrecompiledHeaders {
 public:
  explicit PrecompiledHeaders(std::string scratch) : scratch_(std::move(scratch)) {}

  // The path of the header, valid until the next call; empty if `build` gave nothing. `folder` may be empty.
  std::string get(const Digest& key, const std::string& folder, std::uint64_t bound,
                  const std::function<std::string()>& build);

 private:
  struct Copy {
    Digest key;
    std::string path;
  };

  std::string scratch_;
  std::deque<Copy> copies_;
};

// Removes the least recently used headers of a shared folder until the rest fit.
void trim_precompiled_headers(const std::string& folder, std::uint64_t bound);

}  // namespace hipjit
