#include "hipjit/tune/code_watch.h"

#include "hipjit/tune/reach.h"

namespace hipjit {

void CodeWatch::watch(const std::function<void()>& work) {
  const ThreadScope<RequestObserver> requests(*this);
  const ThreadScope<LaunchObserver> launches(*this);
  const ThreadScope<DeferredRecording> recording(deferred);
  work();
}

void CodeWatch::note(const Binary& binary) {
  const auto is_same = [&](const Binary& other) { return entry_of(other).key == entry_of(binary).key; };
  if (std::ranges::any_of(used, is_same)) return;
  used.push_back(binary);
  std::ranges::copy(provenance_of(binary), std::back_inserter(sources));
}

// A candidate that does not compile may do so once a header is mended.
void CodeWatch::failed(const Outcome& outcome, std::string_view /*message*/) {
  for (const Answer* answer : outcome.answers()) {
    const Request& request = answer->request;
    Provenance source{.entry = answer->entry, .origin = answer->origin, .roots = request.query.roots, .file_text = {}};
    if (request.source->is_file() && request.source->text) source.file_text = request.source->text->digest;
    if (answer->failure_dependencies) {
      auto read = std::make_shared<Entry>();
      read->compiler = request.query.compiler.value_or(Digest{});
      read->dependencies = *answer->failure_dependencies;
      source.entry = std::move(read);
    }
    sources.push_back(std::move(source));
  }
}

void CodeWatch::will_hand_out(const detail::Function& kernel) {
  note(kernel.module->binary);
  if (may_write_through_parameters(kernel.info)) handed_out = kernel.info.name;
}

}  // namespace hipjit
