#include "hipjit/api/program.h"

#include "hipjit/api/jit_state.h"

namespace hipjit {
namespace {

using detail::Access;
using detail::FunctionPtr;
using detail::KernelQuery;
using detail::LoadedProgram;
using detail::ProgramState;

Outcome ask(const ProgramState& program, const Target& target, const Strings& names, Mode mode) {
  Engine& engine = program.jit->engine();
  return engine.get(make_request(program, target, names, engine.config), mode);
}

LoadedProgram& loaded_of(const ProgramState& program) {
  return program.loaded.get(&program.jit->engine(), &program.jit->shared_code(), &program);
}

// These two are apart so that asking again, in their callers, needs next to no stack frame.
__attribute__((noinline)) FunctionPtr first_ask(const ProgramState& program, const KernelQuery& query) {
  return loaded_of(program).kernel(query);
}

__attribute__((noinline)) FunctionPtr first_try(const std::shared_ptr<const ProgramState>& program,
                                                const KernelQuery& query) {
  return loaded_of(*program).try_kernel(query, program, program->jit->shared_from_this());
}

}  // namespace

Binary Program::compile(const Target& target, const Strings& names) const {
  return *ask(*state_, target, names, Mode::kCompile).binary;
}

std::future<Binary> Program::compile_async(const Target& target, const Strings& names) const {
  const auto promise = std::make_shared<std::promise<Binary>>();
  std::future<Binary> future = promise->get_future();
  auto done = [promise, program = state_](Scheduler::Result result) mutable {
    program.reset();  // first, so that a caller who has waited is the one to close the Jit
    result.error ? promise->set_exception(result.error) : promise->set_value(std::move(*result.binary));
  };
  try {
    Engine& engine = state_->jit->engine();
    engine.scheduler.submit(make_request(*state_, target, names, engine.config), Scheduler::Caller::kWaits,
                            std::move(done));
  } catch (const Error&) {
    promise->set_exception(std::current_exception());
  }
  return future;
}

std::optional<Binary> Program::lookup(const Target& target, const Strings& names) const {
  std::optional<Binary> hit = ask(*state_, target, names, Mode::kLookUp).binary;
  if (!hit) state_->jit->engine().counters.count_miss();
  return hit;
}

Explanation Program::why(const Target& target, const Strings& names) const {
  return ask(*state_, target, names, Mode::kExplain).explanation;
}

Module Program::module(const Device& device, const Strings& names) const {
  return Access::make<Module>(loaded_of(*state_).module(*Access::state(device), names));
}

// Inlining is forced on the paths that a launch may take, since the compiler's budget for it runs out in a large unit.
[[gnu::flatten]] FunctionPtr Program::function(const Device& device, std::span<const detail::NameElement> name,
                                               const detail::SignatureInfo* signature) const {
  const KernelQuery query{.device = Access::state(device), .signature = signature, .name = name};
  if (const LoadedProgram* loaded = state_->loaded.if_made()) [[likely]] {
    if (const FunctionPtr* known = loaded->find_for_thread(query)) [[likely]]
      return *known;
  }
  return first_ask(*state_, query);
}

[[gnu::flatten]] FunctionPtr Program::try_function(const Device& device, std::span<const detail::NameElement> name,
                                                   const detail::SignatureInfo* signature) const {
  const KernelQuery query{.device = Access::state(device), .signature = signature, .name = name};
  if (const LoadedProgram* loaded = state_->loaded.if_made()) [[likely]] {
    if (const FunctionPtr* known = loaded->find_for_thread(query)) return *known;
    if (loaded->is_awaited(query)) return nullptr;
  }
  return first_try(state_, query);
}

Program Program::link(const std::vector<Program>& others) const {
  std::vector<ProgramPtr> parts{state_};
  for (const Program& other : others) parts.push_back(other.state_);
  return Program(std::make_shared<const ProgramState>(state_->jit, parts, state_->jit->engine().log));
}

Choice Program::tune(const Device& device, std::string_view id, const std::vector<TuneAxis>& space,
                     const std::function<Trial(const Choice&)>& prepare, const TuneOptions& options) const {
  return tune_program(*this, device, id, space, prepare, options).choice;
}

Chosen tune_program(const Program& program, const Device& device, std::string_view id,
                    const std::vector<TuneAxis>& space, const std::function<Trial(const Choice&)>& prepare,
                    const TuneOptions& options) {
  constexpr std::size_t kLongestId = 4096;
  if (id.empty() || !prepare) throw_invalid("tuning needs an id, and a function that prepares a candidate");
  if (options.budget == 0) throw_invalid("the budget for tuning must be at least one candidate");
  if (!(options.rtol.value_or(0) >= 0) || !(options.atol.value_or(0) >= 0)) {
    throw_invalid("rtol and atol must be numbers of at least 0");
  }
  check_limit("the length of an id for tuning", id.size(), kLongestId);
  const SearchSpace candidates(space);
  const TuneJob job{.device = device,
                    .id = id,
                    .space = candidates,
                    .prepare = prepare,
                    .options = options,
                    .start = options.start.empty() ? std::nullopt : std::optional(candidates.number_of(options.start))};
  const ProgramState& state = *Access::state(program);
  return choose(state.jit->engine(), state, job, state.jit->own_choices(), state.choices.get());
}

}  // namespace hipjit
