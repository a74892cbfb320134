#include "hipjit/launch/known_memory.h"

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace hipjit {
namespace {

// It is never destroyed, and a forked child keeps it, since the host's buffers stay valid there.
class BufferList {
 public:
  static BufferList& get() {
    static auto* const kList = new BufferList;
    return *kList;
  }

  void add(const detail::Memory& memory, BufferOwner owner) {
    const std::scoped_lock lock(mutex_);
    ++made;
    if (buffers_.size() >= next_sweep_) {
      std::erase_if(buffers_, [](const Listed& each) { return each.handle.expired(); });
      next_sweep_ = 2 * buffers_.size() + kFewestBetweenSweeps;
    }
    buffers_.push_back({.range = {memory.data, memory.count * memory.element, ElementType::kOther},
                        .handle = memory.owner,
                        .owner = owner});
  }

  std::vector<KnownMemory> live() {
    std::vector<KnownMemory> found;
    const std::scoped_lock lock(mutex_);
    for (const Listed& each : buffers_) {
      if (each.handle.expired()) continue;
      found.push_back({.range = each.range});
      if (each.owner == BufferOwner::kHipjit) found.back().owner = [handle = each.handle] { return handle.lock(); };
    }
    return found;
  }

  std::atomic<std::uint64_t> made{0};

 private:
  static constexpr std::size_t kFewestBetweenSweeps = 64;

  struct Listed {
    MemoryRange range;
    std::weak_ptr<const void> handle;
    BufferOwner owner;
  };

  BufferList() {
    const auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::vector<Listed> buffers_;
  std::size_t next_sweep_ = 0;
};

}  // namespace

detail::Memory list_buffer(detail::Memory memory, BufferOwner owner) {
  if (memory.count > 0) BufferList::get().add(memory, owner);
  return memory;
}

std::vector<KnownMemory> live_buffers() { return BufferList::get().live(); }
std::uint64_t buffers_made() { return BufferList::get().made; }

}  // namespace hipjit
