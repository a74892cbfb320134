// What a choice is stored under, and what it depends on.
#pragma once

#include <set>

#include "hipjit/artifact/provenance.h"
#include "hipjit/engine/engine.h"
#include "hipjit/tune/job.h"

namespace hipjit {

// Its key is made from the program's, the id, the space and the model of device. Its roots are those of all the
// program's parts.
Request request_for_choice(Engine& engine, const ProgramDefinition& program, const TuneJob& job);

// The same but for the id: ChoiceMethod::space.
Digest space_key(Engine& engine, const ProgramDefinition& program, const TuneJob& job);

// All that the candidates' code depended on. A choice is a hit for as long as all of that code would be.
class ChoiceDependencies {
 public:
  // The arguments must outlive it.
  ChoiceDependencies(Engine& engine, const ProgramDefinition& program, const Request& request)
      : engine_(engine), program_(program), request_(request) {}

  void add(const Provenance& from);
  [[nodiscard]] std::vector<Dependency> all() const { return {all_.begin(), all_.end()}; }

  // Set if they are not all known. The choice cannot be stored then.
  std::optional<std::string> why_unknown;

 private:
  void add(const Dependency& dependency, const SearchRoots& roots);
  [[nodiscard]] bool is_in_key(const Digest& text) const;
  void add_source_file(const SearchRoots& roots, const Digest& text);
  void add_packed(const Provenance& from);

  Engine& engine_;
  const ProgramDefinition& program_;
  const Request& request_;
  std::set<Dependency> all_;
};

std::shared_ptr<Entry> make_choice_entry(const Request& request, const StoredChoice& choice,
                                         std::vector<Dependency> dependencies, std::chrono::microseconds time_taken);

}  // namespace hipjit
