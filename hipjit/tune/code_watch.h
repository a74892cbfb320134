#pragma once

#include <vector>

#include "hipjit/artifact/provenance.h"
#include "hipjit/engine/observe/recorder.h"
#include "hipjit/launch/launch_observer.h"

namespace hipjit {

// Notes the code that one tuning candidate asks for or launches. It also defers the recording of those requests, since
// only the winner's belong in a record. For one thread at a time.
class CodeWatch : public RequestObserver, public LaunchObserver {
 public:
  // `record` is the folder that is being recorded in; it may be empty.
  explicit CodeWatch(std::string record) : deferred{.folder = std::move(record)} {}

  void watch(const std::function<void()>& work);

  void answered(const Outcome& outcome) override { note(*outcome.binary); }
  void failed(const Outcome& outcome, std::string_view message) override;
  void will_launch(const detail::Function& kernel, const void* const* /*values*/, void* /*stream*/) override {
    note(kernel.module->binary);
  }
  void will_hand_out(const detail::Function& kernel) override;

  std::vector<Binary> used;
  // What its code was made from, and what the compiles that failed had read. The caller may empty it.
  std::vector<Provenance> sources;
  // The name of a kernel that can write, and whose handle the application has taken.
  std::optional<std::string> handed_out;
  DeferredRecording deferred;

 private:
  void note(const Binary& binary);
};

}  // namespace hipjit
