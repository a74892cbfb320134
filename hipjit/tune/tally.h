#pragma once

#include <map>

#include "hipjit/base/log.h"
#include "hipjit/base/text.h"
#include "hipjit/tune.h"

namespace hipjit {

// Counts what becomes of the candidates, and reports that to the application. Thread-safe.
class Tally {
 public:
  // The arguments must outlive it.
  Tally(std::string_view id, std::size_t candidates, const TuneOptions& options, const Log& log)
      : id_(id), options_(options), log_(log), progress_{.total = std::min(candidates, options.budget)} {}

  void count(std::size_t TuneProgress::* field);
  void rule_out(const std::string& candidate, const std::string& reason);
  [[nodiscard]] TuneProgress progress() const;
  // With each reason, and the first candidate that it ruled out.
  [[noreturn]] void throw_all_ruled_out() const;

 private:
  struct Reason {
    std::string first;
    std::size_t count = 0;
  };

  const std::string_view id_;
  const TuneOptions& options_;
  const Log& log_;
  mutable Mutex mutex_;
  TuneProgress progress_ HIPJIT_GUARDED_BY(mutex_);
  std::map<std::string, Reason> reasons_ HIPJIT_GUARDED_BY(mutex_);
  Strings reasons_in_order_ HIPJIT_GUARDED_BY(mutex_);
};

}  // namespace hipjit
