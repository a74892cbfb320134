#include "hipjit/api/source.h"

#include "hipjit/api/jit_state.h"

namespace hipjit {

using detail::SourceState;

Source Source::text(std::string text, std::string name) {
  return Source(std::make_shared<const SourceState>(SourceState::of_text(std::move(text), std::move(name))));
}

Source Source::file(std::string path) {
  return Source(std::make_shared<const SourceState>(SourceState::of_file(std::move(path))));
}

Source Source::bitcode(std::string path) {
  return Source(std::make_shared<const SourceState>(SourceState::of_bitcode(std::move(path))));
}

[[gnu::flatten]] Source Source::generated(std::string id, std::function<GeneratedSource(const Target&)> generate) {
  return Source(std::make_shared<const SourceState>(
      SourceState::of_generator(std::move(id), std::move(generate), /*serves_any_target=*/false)));
}

[[gnu::flatten]] Source Source::generated_for_any_target(std::string id, std::function<GeneratedSource()> generate) {
  std::function<GeneratedSource(const Target&)> ignoring_target;
  if (generate) ignoring_target = [generate = std::move(generate)](const Target&) { return generate(); };
  return Source(std::make_shared<const SourceState>(
      SourceState::of_generator(std::move(id), std::move(ignoring_target), /*serves_any_target=*/true)));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is part of the library's ABI
Source Source::with_header(std::string name, std::string text) const {
  auto state = std::make_shared<SourceState>(*state_);
  state->headers.add(name, std::move(text));
  return Source(std::move(state));
}

Source Source::with_tag(std::string tag) const {
  auto state = std::make_shared<SourceState>(*state_);
  state->tag = std::move(tag);
  return Source(std::move(state));
}

Source with_own_generated_text(const Jit& jit, const Source& source) {
  const SourcePtr& given = detail::Access::state(source);
  if (!given->is_generated() || !detail::engine_of(jit).config.check_generators) return source;
  auto state = std::make_shared<SourceState>(*given);
  state->keep_own_text();
  return detail::Access::make<Source>(std::move(state));
}

}  // namespace hipjit
