// Watches the blocks that one core runs of a checked build, and says what is wrong with the first faulty one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hipjit/host/checked_library.h"
#include "hipjit/host/launch_memory.h"
#include "hipjit/host/shared_history.h"

namespace hipjit::driver {

class Checker {
 public:
  // What a thread is about to do.
  struct Step {
    std::uint32_t thread;
    host::Event event;
    std::uintptr_t address;
    std::size_t size;
    const void* frame;
  };
  using Fault = std::optional<std::string>;

  void begin_launch(const HostLaunch& launch, const host::ThreadState& state);
  void begin_block();
  // If not, the thread must not go on, and fault() says why.
  bool accepts(const Step& step);
  [[nodiscard]] std::string fault() const { return fault_; }
  void lanes_met(std::uint32_t first, LaneMask lanes) { history_.lanes_met(first, lanes); }
  Fault pass_barrier(const std::vector<std::uint32_t>& threads);
  Fault end_block();

 private:
  // An access is told before it is made, so only a later step shows what a write has changed.
  struct SecondWrite {
    Step step;
    const host::SourceLine* line;
    SharedHistory::Access other;
    std::string before;
  };
  struct Barrier {
    std::size_t site = 0;  // 0 if it is not known
    const host::SourceLine* line = nullptr;
  };
  struct CachedLine {
    std::uintptr_t return_address = 0;
    const host::SourceLine* line = nullptr;
  };

  bool accepts_access(const Step& step);
  bool accepts_shared(const Step& step);
  bool accepts_race(const Step& step, const host::SourceLine* line, const SharedHistory::Finding& finding);
  bool accepts_second_write();
  bool refuse(std::string fault);
  bool refuse_index(const Step& step);

  const host::SourceLine* line_of(const Step& step);
  [[nodiscard]] std::string shared_text(const Step& step) const;
  [[nodiscard]] std::string thread_text(std::uint64_t thread) const;
  [[nodiscard]] std::string step_text(const Step& step, const host::SourceLine* line, const std::string& place) const;
  [[nodiscard]] std::string race_text(const Step& step, const host::SourceLine* line,
                                      const SharedHistory::Access& other) const;

  const HostLaunch* launch_ = nullptr;
  const CheckedLibrary* library_ = nullptr;
  AddressRange shared_;
  std::vector<CheckedLibrary::SharedVariable> variables_;  // the dynamic memory has this launch's size
  std::size_t last_variable_ = 0;
  std::array<CachedLine, 256> lines_{};
  ReachedMemory reached_;
  SharedHistory history_;

  std::optional<SecondWrite> second_write_;
  // It waits for the next barrier: a write by a later thread would show that the true fault is a race.
  Fault unwritten_read_;
  std::array<Barrier, kMostThreads> barriers_{};
  std::optional<std::uint32_t> ended_thread_;
  std::string fault_;
};

}  // namespace hipjit::driver
