#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hipjit/config.h"
#include "hipjit/counters.h"
#include "hipjit/program.h"
#include "hipjit/source.h"
#include "hipjit/warm.h"

namespace hipjit {

namespace detail {
class JitState;
}

// The caches and the compile workers. No compiler is loaded and no process is started until a request misses.
// Cheap to copy, safe to share between threads, and usable on both sides of a fork.
class HIPJIT_API Jit {
 public:
  Jit() : Jit(Config::from_environment()) {}
  explicit Jit(Config config);

  // Options are clang's, one word a string. -D, -U, -I, -std and -ffast-math mean the same on every target.
  // Reads a file source now; relative paths are taken from the present working directory.
  [[nodiscard]] Program program(const Source& source, const std::vector<std::string>& options = {}) const;

  // Compiles all that a manifest lists, in parallel, and goes on past failures. Throws only if the manifest is bad or
  // the pack cannot be written.
  [[nodiscard]] WarmReport warm(const std::string& manifest, const WarmOptions& options = {}) const;

  // What this Jit and its copies have done in this process.
  [[nodiscard]] Counters counters() const;

 private:
  friend struct detail::Access;
  explicit Jit(std::shared_ptr<detail::JitState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::JitState> state_;
};

}  // namespace hipjit
