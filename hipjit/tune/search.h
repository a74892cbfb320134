#pragma once

#include "hipjit/tune/candidates.h"

namespace hipjit {

struct SearchResult {
  StoredChoice choice;                    // its method lacks the space's digest
  std::vector<Outcome> winners_requests;  // those that are still to be recorded
  std::optional<std::string> why_incomplete;
  // No candidate changed its outputs, as with an input of zeros, so a wrong one looked like the others.
  bool is_unchecked = false;
  std::uint64_t output_bytes = 0;  // of the winner
};

// Prepares, checks and times the candidates: docs/tuning.md. Those in `first` come before any other. Throws
// kInvalidArgument if all are ruled out, or if it cannot be told which are right.
SearchResult search(Engine& engine, const TuneJob& job, std::vector<std::size_t> first,
                    Candidates::SourceSink note_source);

// Whether any candidate has changed its outputs.
enum class Recheck : std::uint8_t { kChanged, kUnchanged, kCannotRun };

// Runs each of these candidates on the caller's data, which is restored. None can run during a capture.
Recheck recheck_with(Engine& engine, const TuneJob& job, const std::vector<std::size_t>& numbers);

}  // namespace hipjit
