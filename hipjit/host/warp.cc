#include "hipjit/host/warp.h"

namespace hipjit::driver {
namespace {

LaneMask lanes_where(std::span<const Wait> lanes, auto&& test) {
  LaneMask chosen = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane].request != nullptr && test(lanes[lane])) chosen |= LaneMask{1} << lane;
  }
  return chosen;
}

LaneMask mask_of(const Wait& lane) { return lane.request->mask; }
bool is_masked(const Wait& lane) { return lane.request->kind == host::Sync::kWarp && mask_of(lane) != 0; }
bool is_unmasked(const Wait& lane) { return lane.request->kind != host::Sync::kBarrier && mask_of(lane) == 0; }

LaneMask first_complete_mask(std::span<const Wait> lanes) {
  const LaneMask alive = lanes_where(lanes, [](const Wait&) { return true; });
  for (const Wait& lane : lanes) {
    if (lane.request == nullptr || !is_masked(lane)) continue;
    // __syncwarp() with no mask, in a branch, does not wait for lanes that went on to a barrier.
    const bool any_lanes = lane.request->mask == ~std::uint64_t{0} && lane.request->value == 0;
    const LaneMask wanted = mask_of(lane) & alive;
    const LaneMask excused =
        any_lanes ? lanes_where(lanes, [](const Wait& other) { return other.request->kind == host::Sync::kBarrier; })
                  : 0;
    const LaneMask arrived =
        lanes_where(lanes, [&](const Wait& other) { return is_masked(other) && (mask_of(other) & alive) == wanted; });
    if ((wanted & ~arrived & ~excused) == 0) return arrived;
  }
  return 0;
}

LaneMask furthest_behind(std::span<const Wait> lanes) {
  const Position* last = nullptr;
  for (const Wait& lane : lanes) {
    if (lane.request == nullptr || !is_unmasked(lane)) continue;
    if (last == nullptr || lane.position->path() < last->path()) last = lane.position;
  }
  if (last == nullptr) return 0;
  return lanes_where(lanes,
                     [&](const Wait& lane) { return is_unmasked(lane) && lane.position->path() == last->path(); });
}

}  // namespace

bool Position::enter_block(const void* hook) {
  const auto& frame_record = *static_cast<const FrameRecord*>(hook);
  const Frame now{.address = reinterpret_cast<std::uintptr_t>(frame_record.caller),
                  .call_site = frame_record.caller->return_address,
                  .last_block = frame_record.return_address};
  leave_frames_below(now.address);
  const bool same_frame = !frames_.empty() && frames_.back().address == now.address;
  const bool backwards =
      same_frame && frames_.back().call_site == now.call_site && now.last_block <= frames_.back().last_block;
  if (backwards) trace_path();
  (same_frame ? frames_.back() : frames_.emplace_back()) = now;
  return backwards;
}

void Position::enter_call(const void* frame) {
  leave_frames_below(reinterpret_cast<std::uintptr_t>(frame));
  trace_path();
}

void Position::leave_frames_below(std::uintptr_t address) {
  while (!frames_.empty() && frames_.back().address < address) frames_.pop_back();
}

void Position::trace_path() {
  path_.clear();
  for (const Frame& frame : frames_) path_.push_back(frame.call_site);
  if (!frames_.empty()) path_.push_back(frames_.back().last_block);
}

LaneMask release_warp(std::span<const Wait> lanes, std::uint64_t* values) {
  LaneMask group = first_complete_mask(lanes);
  if (group == 0) group = furthest_behind(lanes);
  const LaneMask votes = group & lanes_where(lanes, [](const Wait& lane) { return lane.request->value != 0; });
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if ((group >> lane & 1U) == 0) continue;
    host::SyncRequest& request = *lanes[lane].request;
    if (request.kind != host::Sync::kWarp) continue;  // a loop may still be reading the last call's values
    values[lane] = request.value;
    request.mask = group;
    request.count = static_cast<std::uint32_t>(votes);
    request.others = static_cast<std::uint32_t>(votes >> 32U);
    request.values = values;
  }
  return group;
}

}  // namespace hipjit::driver
