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

  Kept find(const Digest& program) {
    const Lock lock(mutex_);
    const auto found = by_program_.find(program);
    return found == by_program_.end() ? Kept() : found->second;
  }
  // Returns whether it was the choice's last.
  bool use_recheck(const EntryPtr& choice) {
    const Lock lock(mutex_);
    const auto found = by_program_.find(choice->program);
    if (found == by_program_.end() || found->second.choice != choice || found->second.rechecks == 0) return false;
    return --found->second.rechecks == 0;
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
