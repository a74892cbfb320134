// Looks for a stored choice, and otherwise searches and stores one.
#pragma once

#include <map>

#include "hipjit/tune/search.h"

namespace hipjit {

// Choices that no tier would give back, kept so that a loop does not tune on every turn. Thread-safe.
class OwnChoices {
 public:
  EntryPtr find(const Digest& program) {
    const Lock lock(mutex_);
    return by_program_.contains(program) ? by_program_[program] : nullptr;
  }
  void keep(const EntryPtr& choice) {
    const Lock lock(mutex_);
    by_program_[choice->program] = choice;
  }

 private:
  Mutex mutex_;
  std::map<Digest, EntryPtr> by_program_ HIPJIT_GUARDED_BY(mutex_);
};

// `of_jit` gets the choices that are made under HIPJIT_TUNE=again. `of_program` gets those that cannot be stored,
// or whose code was loaded before a header changed.
Choice choose(Engine& engine, const ProgramDefinition& program, const TuneJob& job, OwnChoices& of_jit,
              OwnChoices& of_program);

}  // namespace hipjit
