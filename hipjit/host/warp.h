// Decides which lanes of a warp meet in a shuffle or a vote.
//
// If the call has a mask, the mask says. Without one, a GPU takes the lanes that run together: those that took the same
// branches, having come together again after each branch and loop. A lockstep build lets us do the same. Its code lies
// in program order and reports each basic block, so a lane stops at each warp call and at each jump backwards, and the
// lanes that are furthest behind go first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hipjit/code/host_object.h"

namespace hipjit::driver {

using LaneMask = std::uint64_t;

// On x86-64 and on AArch64.
struct FrameRecord {
  const FrameRecord* caller;
  std::uintptr_t return_address;
};

// Where a lane is in a lockstep build. In any other build, all positions are equal.
class Position {
 public:
  void reset() { frames_.clear(); }
  // `hook` is the frame of the function that the basic block called. True if the lane has jumped backwards.
  bool enter_block(const void* hook);
  // `frame` is that of the function that waits.
  void enter_call(const void* frame);

  // The call sites from the kernel inwards, then the place in the last function. It compares in program order.
  [[nodiscard]] const std::vector<std::uintptr_t>& path() const { return path_; }

 private:
  struct Frame {
    std::uintptr_t address;
    std::uintptr_t call_site;
    std::uintptr_t last_block;
  };
  void leave_frames_below(std::uintptr_t address);
  void trace_path();

  std::vector<Frame> frames_;
  std::vector<std::uintptr_t> path_;
};

struct Wait {
  host::SyncRequest* request = nullptr;  // null for a lane that has returned or does not exist
  const Position* position = nullptr;
};

// Answers the requests of the lanes that can go on, and returns those lanes. Every lane is waiting or has returned.
LaneMask release_warp(std::span<const Wait> lanes, std::uint64_t* values);

}  // namespace hipjit::driver
