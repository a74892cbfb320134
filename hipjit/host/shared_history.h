// Finds races in one block's shared memory, by what has happened to each byte and which threads have met since.
#pragma once

#include <array>
#include <vector>

#include "hipjit/host/address_range.h"
#include "hipjit/host/launch.h"
#include "hipjit/host/warp.h"

namespace hipjit::driver {

class SharedHistory {
 public:
  struct Access {
    const host::SourceLine* line = nullptr;
    std::uint64_t time : 46 = 0;
    std::uint64_t thread : 10 = 0;
    host::Event event : 8 = host::Event::kRead;
  };

  struct Finding {
    Access other{};  // what the access races with, if has_race
    bool has_race = false;
    bool is_second_write = false;  // it is harmless if it changes nothing
    bool is_unwritten = true;      // no access of this block has written any of it
  };

  void begin_launch(std::size_t bytes, std::uint32_t warp_size);
  void begin_block();
  void pass_barrier() { barrier_time_ = ++now_; }
  // `first` is the warp's first thread.
  void lanes_met(std::uint32_t first, LaneMask lanes);
  // Threads may hand data over through a lock or a counter, so two that use atomic operations, on any memory, have met.
  void note_atomic(std::uint32_t thread) { last_atomic_[thread] = ++now_; }

  Finding add(const AddressRange& offsets, std::uint32_t thread, host::Event event, const host::SourceLine* line);

 private:
  // Of all readers, two tell whether some other thread is among them.
  struct Cell {
    Access write;
    std::array<Access, 2> reads;
  };
  static constexpr std::size_t kMostLanes = 64;

  [[nodiscard]] bool is_concurrent(const Access& earlier, std::uint32_t thread) const;
  void add_read(Cell& cell, const Access& access) const;
  void split_into_bytes();

  std::vector<Cell> cells_;
  std::size_t bytes_ = 0;
  unsigned cell_shift_ = 0;  // a cell stands for a word until something accesses a part of one
  std::uint32_t warp_size_ = 0;

  // Time never goes back, so nothing has to be cleared for a new block.
  std::uint64_t now_ = 0;
  std::uint64_t block_time_ = 0;
  std::uint64_t barrier_time_ = 0;
  std::array<std::uint64_t, kMostThreads> last_atomic_{};
  // For each thread, the time before which it has seen the accesses of each lane of its warp.
  std::vector<std::array<std::uint64_t, kMostLanes>> seen_;
};

}  // namespace hipjit::driver
