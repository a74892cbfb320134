#include "hipjit/host/shared_history.h"

#include <algorithm>

namespace hipjit::driver {
namespace {

constexpr unsigned kWordShift = 2;

// A loop of compare-and-swap begins with a plain read, and a maximum is often tested before it is raised. So only a sum
// counts as a write against plain reads.
bool counts_as_write(host::Event event) { return event == host::Event::kWrite || event == host::Event::kAtomicSum; }

bool conflict(host::Event one, host::Event other) {
  if (one == host::Event::kWrite || other == host::Event::kWrite) return true;
  return counts_as_write(one) != counts_as_write(other) && (one == host::Event::kRead || other == host::Event::kRead);
}

}  // namespace

void SharedHistory::begin_launch(std::size_t bytes, std::uint32_t warp_size) {
  bytes_ = bytes;
  warp_size_ = warp_size;
  cell_shift_ = kWordShift;
  cells_.resize(std::max(cells_.size(), (bytes >> kWordShift) + 1));
}

void SharedHistory::begin_block() { block_time_ = barrier_time_ = ++now_; }

void SharedHistory::lanes_met(std::uint32_t first, LaneMask lanes) {
  seen_.resize(kMostThreads);
  ++now_;
  const auto has = [&](std::uint32_t lane) { return (lanes >> lane & 1U) != 0; };
  std::array<std::uint64_t, kMostLanes> seen{};
  for (std::uint32_t lane = 0; lane < warp_size_; ++lane) {
    seen[lane] = now_;
    if (has(lane)) continue;
    seen[lane] = 0;
    for (std::uint32_t other = 0; other < warp_size_; ++other) {
      if (has(other)) seen[lane] = std::max(seen[lane], seen_[first + other][lane]);
    }
  }
  for (std::uint32_t lane = 0; lane < warp_size_; ++lane) {
    if (has(lane)) seen_[first + lane] = seen;
  }
}

inline bool SharedHistory::is_concurrent(const Access& earlier, std::uint32_t thread) const {
  if (earlier.time < barrier_time_ || earlier.thread == thread) return false;
  if (last_atomic_[earlier.thread] > earlier.time && last_atomic_[thread] > earlier.time) return false;
  return seen_.empty() || (earlier.thread ^ thread) >= warp_size_ ||
         seen_[thread][earlier.thread & (warp_size_ - 1)] <= earlier.time;
}

// Readers from two warps are kept if there are such, since no warp function can order both before a write.
inline void SharedHistory::add_read(Cell& cell, const Access& access) const {
  auto& [first, second] = cell.reads;
  const auto thread = static_cast<std::uint32_t>(access.thread);
  if (!is_concurrent(first, thread)) {
    first = access;
  } else if ((first.thread ^ thread) >= warp_size_ || (first.thread ^ second.thread) < warp_size_ ||
             !is_concurrent(second, thread)) {
    second = access;
  }
}

void SharedHistory::split_into_bytes() {
  cell_shift_ = 0;
  cells_.resize(std::max(cells_.size(), bytes_));
  for (std::size_t byte = bytes_; byte-- > 0;) cells_[byte] = cells_[byte >> kWordShift];
}

SharedHistory::Finding SharedHistory::add(const AddressRange& offsets, std::uint32_t thread, host::Event event,
                                          const host::SourceLine* line) {
  if (((offsets.begin | offsets.size) & ((1U << cell_shift_) - 1)) != 0) split_into_bytes();
  const Access access{
      .line = line, .time = now_ & ((std::uint64_t{1} << 46U) - 1), .thread = thread % kMostThreads, .event = event};
  Finding finding;
  for (std::size_t i = offsets.begin >> cell_shift_; i < offsets.end() >> cell_shift_; ++i) {
    Cell& cell = cells_[i];
    if (cell.write.time >= block_time_) finding.is_unwritten = false;
    const auto check = [&](const Access& earlier) {
      if (finding.has_race || !is_concurrent(earlier, thread) || !conflict(earlier.event, event)) return;
      finding.has_race = true;
      finding.other = earlier;
      finding.is_second_write = event == host::Event::kWrite && earlier.event == host::Event::kWrite;
    };
    check(cell.write);
    if (counts_as_write(event)) {
      std::ranges::for_each(cell.reads, check);
      cell.write = access;
    } else {
      add_read(cell, access);
    }
  }
  return finding;
}

}  // namespace hipjit::driver
