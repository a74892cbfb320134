// Of cooperative groups, the host has only the block.
#pragma once
#pragma GCC system_header

// clang-format off
namespace cooperative_groups {

struct thread_block {
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static bool is_valid() { return true; }
  static void sync() { __HIPJIT_TELL(__hipjit::Event::kBarrierSite, nullptr, 0); __syncthreads(); }
};

inline thread_block this_thread_block() { return {}; }
inline void sync(const thread_block& block) { block.sync(); }

}  // namespace cooperative_groups
// clang-format on
