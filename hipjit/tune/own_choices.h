#pragma once

#include <algorithm>
#include <map>

#include "hipjit/artifact/entry.h"
#include "hipjit/base/mutex.h"

namespace hipjit {

// Choices that no tier would give back, kept so that a loop does not tune on every turn. Thread-safe.
class OwnChoices {
 public:
  EntryPtr find(const Digest& program) {
    const Lock lock(mutex_);
    return by_program_.contains(program) ? by_program_[program].choice : nullptr;
  }
  // `rechecks` is how many later requests are to test whether their data could show a wrong candidate.
  void keep(const EntryPtr& choice, std::string_view id = {}, int rechecks = 0) {
    const Lock lock(mutex_);
    by_program_[choice->program] = {.choice = choice, .id = std::string(id), .rechecks_left = rechecks};
  }
  void forget(const Digest& program) {
    const Lock lock(mutex_);
    by_program_.erase(program);
  }

  // Uses up one of a choice's rechecks. False if it has none left.
  bool take_recheck(const Digest& program) {
    const Lock lock(mutex_);
    const auto found = by_program_.find(program);
    if (found == by_program_.end() || found->second.rechecks_left == 0) return false;
    --found->second.rechecks_left;
    return true;
  }
  bool has_rechecks_left(std::string_view id) {
    const Lock lock(mutex_);
    return std::ranges::any_of(by_program_,
                               [&](const auto& each) { return each.second.rechecks_left > 0 && each.second.id == id; });
  }

 private:
  struct Kept {
    EntryPtr choice;
    std::string id;
    int rechecks_left = 0;
  };

  Mutex mutex_;
  std::map<Digest, Kept> by_program_ HIPJIT_GUARDED_BY(mutex_);
};

}  // namespace hipjit
