#include "hipjit/host/block.h"

#include <deque>
#include <utility>

#include "hipjit/host/checker.h"
#include "hipjit/host/fiber.h"
#include "hipjit/host/ring.h"

namespace hipjit::driver {

class BlockRunner::Scheduler {
 public:
  std::optional<std::string> run(const HostLaunch& launch, std::uint64_t first, std::uint64_t end) {
    begin(launch);
    block_ = index_in(launch.grid, first);
    blocks_left_ = end - first;
    if (schedule_ == host::Schedule::kLoop) {
      resume_idle_fiber();
    } else {
      for (; blocks_left_ > 0 && !failure_; --blocks_left_, advance(block_, launch.grid)) {
        basic_state_->block_index = block_;
        schedule_ == host::Schedule::kRing ? ring_.run_block() : run_block();
      }
    }
    basic_state_->sync = nullptr;
    state_->check = nullptr;
    if (!failure_) return std::nullopt;
    const Index3& block = basic_state_->block_index;
    return cat("in block (", block[0], ", ", block[1], ", ", block[2], "): ", *failure_);
  }

 private:
  struct Thread {
    Fiber* fiber;
    Index3 index;
  };

  void begin(const HostLaunch& launch) {
    launch_ = &launch;
    schedule_ = launch.kernel.schedule;
    if (schedule_ == host::Schedule::kRing && !ThreadRing::kIsAvailable) schedule_ = host::Schedule::kGeneral;
    warp_size_ = launch.kernel.warp_size;
    threads_ = launch.threads();
    basic_state_ = launch.kernel.thread_state();
    *basic_state_ = {.thread_index = {},
                     .block_index = {},
                     .block_size = launch.block,
                     .grid_size = launch.grid,
                     .scheduler = this,
                     .sync = &Scheduler::on_sync,
                     .fail = &Scheduler::on_failure};
    // NOLINTNEXTLINE(*-static-cast-downcast): the kernel says which it has
    state_ = launch.kernel.has_basic_state ? &unread_state_ : static_cast<host::ThreadState*>(basic_state_);
    state_->fiber = nullptr;
    checker_ = nullptr;
    if (launch.kernel.checked != nullptr) {
      if (!own_checker_) own_checker_ = std::make_unique<Checker>();
      checker_ = own_checker_.get();
      checker_->begin_launch(launch, *state_);
      state_->check = &Scheduler::on_event;
    }
    if (schedule_ != host::Schedule::kRing) return;
    // The ring borrows the fibers' stacks. An idle fiber uses only this much of its own.
    constexpr std::size_t kIdleBytes = 16 << 10;
    while (fibers_.size() < threads_) add_fiber();
    while (ring_stacks_.size() < threads_)
      ring_stacks_.push_back(fibers_[ring_stacks_.size()].stack().top() - kIdleBytes);
    ring_.prepare(launch, *state_, ring_stacks_);
  }

  void add_fiber() {
    idle_.push_back(&fibers_.emplace_back([this](Fiber& fiber) { work(fiber); }));
  }

  void resume_idle_fiber() {
    if (idle_.empty()) add_fiber();
    current_ = idle_.back();
    idle_.pop_back();
    current_->resume();
  }

  void run_block() {
    if (checker_ != nullptr) checker_->begin_block();
    next_thread_ = 0;
    next_index_ = {};
    while (next_thread_ < threads_ && !failure_) resume_idle_fiber();
    while (waiting_ > 0 && !failure_) {
      ready_.clear();
      for (std::uint32_t first = 0; first < threads_ && in_warp_calls_ > 0; first += warp_size_) release_lanes(first);
      if (in_warp_calls_ == 0) release_barrier();
      if (ready_.empty()) failure_ = "a warp function waits for a lane in its mask that never comes";
      for (std::size_t i = 0; i < ready_.size() && !failure_; ++i) wake(ready_[i]);
    }
    if (checker_ != nullptr && !failure_) failure_ = checker_->end_block();
  }

  void release_lanes(std::uint32_t first) {
    const LaneMask lanes = release_warp({&waits_[first], warp_size_}, &values_[first]);
    for (std::uint32_t lane = 0; lane < warp_size_; ++lane) {
      if ((lanes >> lane & 1U) != 0) ready_.push_back(first + lane);
    }
    if (checker_ != nullptr && lanes != 0 && waits_[ready_.back()].request->kind == host::Sync::kWarp)
      checker_->lanes_met(first, lanes);
  }

  // Threads that have returned are not waited for.
  void release_barrier() {
    std::uint32_t count = 0;
    for (std::uint32_t thread = 0; thread < threads_; ++thread) {
      if (waits_[thread].request == nullptr) continue;
      ready_.push_back(thread);
      if (waits_[thread].request->value != 0) ++count;
    }
    for (const std::uint32_t thread : ready_) {
      waits_[thread].request->count = count;
      waits_[thread].request->others = waiting_ - count;
    }
    if (checker_ != nullptr) failure_ = checker_->pass_barrier(ready_);
  }

  void wake(std::uint32_t thread) {
    if (waits_[thread].request->kind != host::Sync::kBarrier) --in_warp_calls_;
    --waiting_;
    waits_[thread].request = nullptr;
    running_ = thread;
    current_ = parked_[thread].fiber;
    basic_state_->thread_index = parked_[thread].index;
    current_->resume();
  }

  [[noreturn]] void work(Fiber& fiber) {
    for (;; fiber.yield()) {
      schedule_ == host::Schedule::kLoop ? run_loops() : start_threads(fiber);
      idle_.push_back(&fiber);
    }
  }

  void run_loops() {
    const HostLaunch& launch = *launch_;
    for (; blocks_left_ > 0; --blocks_left_, advance(block_, launch.grid)) {
      store_words(state_->block_index, block_);
      // The kernel's loop counts the global index as an int, which must not wrap round.
      const std::uint32_t first = block_[0] * launch.block[0];
      if (static_cast<std::int32_t>(first) > static_cast<std::int32_t>(first + launch.block[0] - 1)) {
        next_thread_ = 0;
        next_index_ = {};
        start_threads(*current_);
        continue;
      }
      state_->thread_index = {};
      state_->thread_end = launch.block;
      launch.kernel.descriptor->invoke(launch.kernel.address, launch.arguments);
    }
  }

  void start_threads(Fiber& fiber) {
    while (next_thread_ < threads_) {
      running_ = next_thread_++;
      store_words(basic_state_->thread_index, next_index_);
      for (std::size_t axis = 0; axis < 3; ++axis) state_->thread_end[axis] = basic_state_->thread_index[axis] + 1;
      advance(next_index_, launch_->block);
      fiber.position.reset();
      launch_->kernel.descriptor->invoke(launch_->kernel.address, launch_->arguments);
    }
  }

  // One word at a time: a wider load of what was just stored word by word would stall.
  static void store_words(Index3& to, const Index3& from) {
    for (std::size_t axis = 0; axis < 3; ++axis) to[axis] = static_cast<const volatile std::uint32_t&>(from[axis]);
  }

  static void on_sync(void* self, host::SyncRequest* request) { static_cast<Scheduler*>(self)->wait(*request); }

  void wait(host::SyncRequest& request) {
    if (schedule_ != host::Schedule::kGeneral)
      on_failure(this, "it waits in a function that hipjit did not see it reach");
    Fiber& fiber = *current_;
    const bool entered_block = request.kind == host::Sync::kBlockEntered;
    if (entered_block && !fiber.position.enter_block(request.frame)) return;
    if (request.kind == host::Sync::kWarp) fiber.position.enter_call(request.frame);
    waits_[running_] = {.request = &request, .position = &fiber.position};
    parked_[running_] = {.fiber = &fiber, .index = basic_state_->thread_index};
    ++waiting_;
    if (request.kind != host::Sync::kBarrier) ++in_warp_calls_;
    fiber.yield();
  }

  static void on_failure(void* self, const char* message) {
    auto& scheduler = *static_cast<Scheduler*>(self);
    scheduler.failure_ = message;
    if (scheduler.schedule_ == host::Schedule::kRing) scheduler.ring_.abandon();
    scheduler.current_->yield();
  }

  static void on_event(void* self, host::Event event, const void* address, std::size_t size, const void* frame) {
    auto& scheduler = *static_cast<Scheduler*>(self);
    const Checker::Step step{.thread = scheduler.running_,
                             .event = event,
                             .address = reinterpret_cast<std::uintptr_t>(address),
                             .size = size,
                             .frame = frame};
    const bool is_access = event < host::Event::kBadIndex;
    if (is_access && AddressRange::of(scheduler.current_->stack().bytes()).has(step.address)) return;
    if (scheduler.checker_->accepts(step)) return;
    scheduler.failure_ = scheduler.checker_->fault();
    scheduler.current_->yield();
  }

  const HostLaunch* launch_ = nullptr;
  host::Schedule schedule_ = host::Schedule::kGeneral;
  host::BasicThreadState* basic_state_ = nullptr;
  host::ThreadState* state_ = nullptr;  // the same, or else unread_state_
  host::ThreadState unread_state_{};
  Index3 block_{};
  std::uint64_t blocks_left_ = 0;
  std::uint32_t threads_ = 0;
  std::uint32_t warp_size_ = 0;
  std::uint32_t next_thread_ = 0;
  Index3 next_index_{};
  std::uint32_t running_ = 0;
  Fiber* current_ = nullptr;
  std::uint32_t waiting_ = 0;
  std::uint32_t in_warp_calls_ = 0;
  std::optional<std::string> failure_;

  std::array<Wait, kMostThreads> waits_{};
  std::array<Thread, kMostThreads> parked_{};
  std::array<std::uint64_t, kMostThreads> values_{};
  std::vector<std::uint32_t> ready_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;

  ThreadRing ring_;
  std::vector<std::byte*> ring_stacks_;
  std::unique_ptr<Checker> own_checker_;
  Checker* checker_ = nullptr;  // null for a plain build
};

BlockRunner::BlockRunner() = default;
BlockRunner::~BlockRunner() = default;

std::optional<std::string> BlockRunner::run(const HostLaunch& launch, std::uint64_t first, std::uint64_t end) {
  std::optional<std::string> failure;
  try {
    if (!scheduler_) scheduler_ = std::make_unique<Scheduler>();
    failure = scheduler_->run(launch, first, end);
  } catch (const std::bad_alloc&) {
    failure = "there is no memory for its threads' stacks";
  }
  if (failure) scheduler_.reset();  // its fibers are stuck in the kernel
  return failure;
}

}  // namespace hipjit::driver
