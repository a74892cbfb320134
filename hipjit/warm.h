// What Jit::warm() takes and gives. It counts combinations of program, options, name and target; a program without
// names counts once.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "hipjit/error.h"

namespace hipjit {

struct WarmFailure {
  std::string source{};
  std::vector<std::string> options{};
  std::string name{};  // empty for a program without names
  std::string target{};
  std::string message{};
  ErrorCode code = ErrorCode::kCompileFailed;
};

// New fields are only added at the end.
struct WarmReport {
  std::uint64_t total = 0;
  std::uint64_t compiled = 0;
  std::uint64_t cached = 0;
  std::vector<WarmFailure> failures{};
  std::uint64_t not_uploaded = 0;  // entries, not combinations, that the remote tier should have been given and was not
};

// New fields are only added at the end.
struct WarmOptions {
  // In place of the manifest's. A program with targets of its own is built for those that are among them.
  std::vector<std::string> targets{};
  // A pack to write. It is left as it was if anything fails.
  std::string pack{};
  // Gets the report so far, at the start and after each step: on any thread, but on one at a time.
  std::function<void(const WarmReport&)> on_progress{};
};

}  // namespace hipjit
