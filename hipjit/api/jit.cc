#include "hipjit/api/config.h"
#include "hipjit/api/embedded_packs.h"
#include "hipjit/api/jit_state.h"
#include "hipjit/warm/warmer.h"

namespace hipjit {

using detail::Access;

detail::JitState::JitState(Config config, FolderUse use)
    : config_(validate_config(std::move(config))),
      use_(use),
      libraries_with_packs_(keep_loaded(config_.packs_in_memory)) {
  in_process();
}

std::shared_ptr<detail::JitState> detail::JitState::for_application(Config config) {
  auto owner = std::make_shared<JitState>(std::move(config));
  const auto let_go = [owner](JitState* state) mutable {
    if (state->in_process_.if_made() != nullptr) state->engine().prefetcher.stop(owner);
    if (owner.use_count() > 1 && state->in_process_.if_made() != nullptr) {
      state->engine().scheduler.drop_polled();
      state->engine().counters.save();  // the process may end before the compiles do
      state->engine().log.stop_callbacks();
    }
    owner.reset();
  };
  return {owner.get(), let_go};
}

Jit::Jit(Config config) : state_(detail::JitState::for_application(std::move(config))) {}

Program Jit::program(const Source& source, const Strings& options) const {
  Program program =
      Access::make<Program>(std::make_shared<const detail::ProgramState>(state_, Access::state(source), options));
  if (Access::state(source)->is_bitcode) return program.link({});
  return program;
}

WarmReport Jit::warm(const std::string& manifest, const WarmOptions& options) const {
  return warm_manifest(state_->engine(), manifest, options);
}

Counters Jit::counters() const { return state_->engine().counters.read(); }

}  // namespace hipjit
