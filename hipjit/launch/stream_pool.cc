#include <algorithm>
#include <deque>
#include <mutex>

#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/stream.h"

namespace hipjit {

class detail::StreamPoolState {
 public:
  struct Lane {
    Stream stream;
    std::deque<Event> unfinished{};
    std::size_t being_queued = 0;

    std::size_t load() {
      while (!unfinished.empty() && unfinished.front().done()) unfinished.pop_front();
      return unfinished.size() + being_queued;
    }
  };

  // Ties go round, so that work which ends between two submissions is still spread.
  Lane& take_least_loaded() {
    const std::lock_guard lock(mutex_);
    std::size_t least = SIZE_MAX;
    for (std::size_t step = 1, start = last_; step <= lanes.size() && least > 0; ++step) {
      const std::size_t index = (start + step) % lanes.size();
      if (const std::size_t load = lanes[index].load(); load < least) least = load, last_ = index;
    }
    ++lanes[last_].being_queued;
    return lanes[last_];
  }

  void give_back(Lane& lane, const Event* end) {
    const std::lock_guard lock(mutex_);
    --lane.being_queued;
    if (end != nullptr) lane.unfinished.push_back(*end);
  }

  std::vector<Lane> lanes;

 private:
  std::mutex mutex_;
  std::size_t last_ = 0;
};

StreamPool::StreamPool(const Device& device, std::size_t streams)
    : state_(std::make_shared<detail::StreamPoolState>()) {
  if (streams == 0) throw Error(ErrorCode::kInvalidArgument, "a pool needs at least one stream");
  check_limit("the number of streams in a pool", streams, 1024);
  while (state_->lanes.size() < streams) state_->lanes.push_back({Stream(device)});
}

Event StreamPool::submit(const std::function<void(const Stream&)>& work, const std::vector<Event>& after) const {
  Event end(state_->lanes[0].stream.device());
  auto& lane = state_->take_least_loaded();
  try {
    for (const Event& event : after) lane.stream.wait(event);
    work(lane.stream);
    end.record(lane.stream);
  } catch (...) {
    state_->give_back(lane, nullptr);
    throw;
  }
  state_->give_back(lane, &end);
  return end;
}

void StreamPool::synchronize() const {
  for (const auto& lane : state_->lanes) lane.stream.synchronize();
}

}  // namespace hipjit
