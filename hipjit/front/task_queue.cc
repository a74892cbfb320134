#include "hipjit/front/task_queue.h"

#include <deque>
#include <mutex>

#include "hipjit/base/background.h"

namespace hipjit {

struct TaskQueue::State {
  std::mutex mutex;
  std::deque<std::function<void()>> tasks;
  unsigned spare_threads = 0;

  std::function<void()> next_or_leave() {
    const std::lock_guard lock(mutex);
    if (tasks.empty()) {
      ++spare_threads;
      return nullptr;
    }
    std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }
};

TaskQueue::TaskQueue(unsigned threads) : state_(std::make_shared<State>()) { state_->spare_threads = threads; }

void TaskQueue::post(std::function<void()> task) {
  const std::lock_guard lock(state_->mutex);
  if (state_->spare_threads > 0) {
    start_background([state = state_] {
      while (const auto next = state->next_or_leave()) next();
    }).detach();
    --state_->spare_threads;
  }
  state_->tasks.push_back(std::move(task));
}

}  // namespace hipjit
