// What the public Jit and Program hold.
#pragma once

#include "hipjit/base/access.h"
#include "hipjit/base/per_process.h"
#include "hipjit/jit.h"
#include "hipjit/loaded/loaded_program.h"
#include "hipjit/tune/tuner.h"

namespace hipjit::detail {

// A forked child makes its own engine, and loads its own code.
class JitState : public std::enable_shared_from_this<JitState> {
 public:
  explicit JitState(Config config, FolderUse use = FolderUse::kReadAndWrite);
  // The state for a Jit and its Programs. The compiles of try_kernel() hold it through shared_from_this(), and are
  // given up when only they are left.
  static std::shared_ptr<JitState> for_application(Config config);

  Engine& engine() { return in_process().engine; }
  SharedCode& shared_code() { return in_process().code; }
  OwnChoices& own_choices() { return in_process().choices; }

 private:
  struct InProcess {
    InProcess(const Config& config, FolderUse use) : engine(config, use), code(config.memory_size) {}

    Engine engine;
    SharedCode code;
    OwnChoices choices;
  };
  InProcess& in_process() { return in_process_.get(config_, use_); }

  Config config_;
  FolderUse use_;
  std::vector<std::shared_ptr<void>> libraries_with_packs_;
  PerProcess<InProcess> in_process_;
};

struct ProgramState : ProgramDefinition {
  // The other arguments are a ProgramDefinition's.
  explicit ProgramState(std::shared_ptr<JitState> owner, auto&&... arguments)
      : ProgramDefinition(std::forward<decltype(arguments)>(arguments)...), jit(std::move(owner)) {}

  std::shared_ptr<JitState> jit;
  mutable PerProcess<OwnChoices> choices;
  mutable PerProcess<LoadedProgram> loaded;
};

inline Engine& engine_of(const Jit& jit) { return Access::state(jit)->engine(); }

}  // namespace hipjit::detail
