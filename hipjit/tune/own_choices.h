#pragma once

#include <map>

#include "hipjit/artifact/entry.h"
#include "hipjit/base/mutex.h"

namespace hipjit {

// Choices that no tier would give back, kept so that a loop does not tune on every turn. Thread-safe.
class OwnChoices {
 public:
  struct Kept {
    EntryPtr choice;
    int rechecks = 0;  // how many requests are still to test whether their data could show a wrong candidate
  };

  // Gives the choice as it was, and uses up one of its rechecks.
  Kept take(const Digest& program) {
    const Lock lock(mutex_);
    const auto found = by_program_.find(program);
    if (found == by_program_.end()) return {};
    Kept kept = found->second;
    if (kept.rechecks > 0) --found->second.rechecks;
    return kept;
  }
  void keep(const Kept& kept) {
    const Lock lock(mutex_);
    by_program_[kept.choice->program] = kept;
  }
  // Does nothing if another thread has replaced it meanwhile.
  void forget(const EntryPtr& choice) {
    const Lock lock(mutex_);
    const auto found = by_program_.find(choice->program);
    if (found != by_program_.end() && found->second.choice == choice) by_program_.erase(found);
  }

 private:
  Mutex mutex_;
  std::map<Digest, Kept> by_program_ HIPJIT_GUARDED_BY(mutex_);
};

}  // namespace hipjit
