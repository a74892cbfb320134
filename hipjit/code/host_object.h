// The contract between host builds of kernels and the code that reads and runs them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hipjit/base/elf.h"
#include "hipjit/base/text.h"

namespace hipjit::host {

// The body of each kernel defines a static KernelDescriptor of this name.
inline constexpr std::string_view kDescriptorName = "__hipjit_kernel";
// A pointer to the kernel that the Nth name expression names is called this, with N appended.
inline constexpr std::string_view kNamePrefix = "__hipjit_name_";
// The thread-local array that every `extern __shared__` variable is an alias of.
inline constexpr std::string_view kDynamicShared = "__hipjit_dynamic_shared";
// The thread-local ThreadState, and the exported function that gives the calling thread's.
inline constexpr std::string_view kStateVariable = "__hipjit_state";
inline constexpr std::string_view kStateFunction = "__hipjit_state_of_thread";
// The same in builds of hipjit 1.0 and 1.1, which have only a BasicThreadState.
inline constexpr std::string_view kBasicStateFunction = "__hipjit_thread_state";
// A build exports this if it uses AVX2 and FMA.
inline constexpr std::string_view kNeedsAvx2 = "__hipjit_needs_avx2";
// This section holds a second library: a lockstep build of the same source, for the kernels that need one.
inline constexpr std::string_view kLockstepSection = "hipjit_lockstep";
// Asks for a build that tells the checker of each access to memory. It has SourceLines in the section.
inline constexpr std::string_view kCheckOption = "-D__HIPJIT_CHECK";
inline constexpr std::string_view kLinesSection = "hipjit_lines";

// The exported function that gives the number of lanes in a warp. A build that lacks it has 32.
inline constexpr std::string_view kWarpSizeFunction = "__hipjit_warp_size";

// A lockstep build calls this function at the start of every basic block.
inline constexpr std::string_view kLockstepFunction = "__sanitizer_cov_trace_pc";
// Asks for such a build, whether or not the source needs one. If one part of a linked program is one, all must be.
inline constexpr std::string_view kLockstepOption = "-D__HIPJIT_LOCKSTEP";

// The types below must match their copies in compile/headers/host/state.h and runtime.h.
enum class Sync : std::uint32_t { kBarrier, kWarp, kBlockEntered };

struct SyncRequest {
  Sync kind;
  std::uint64_t mask;   // kWarp: the lanes that take part; 0 means those that run together
  std::uint64_t value;  // what this thread contributes
  // Results. kBarrier: `count` threads gave a value that is not 0, and `others` gave 0.
  // kWarp: `mask` becomes the lanes that took part; `count` and `others` are the low and the high half of those among
  // them that did not give 0; `values` holds what they gave, until the next request.
  std::uint32_t count;
  std::uint32_t others;
  const std::uint64_t* values;
  void* frame;  // the caller's frame, in lockstep builds
};

struct BasicThreadState {
  std::array<std::uint32_t, 3> thread_index, block_index, block_size, grid_size;
  void* scheduler;
  void (*sync)(void* scheduler, SyncRequest* request);
  void (*fail)(void* scheduler, const char* message);  // does not return
};

// What a checked build tells.
enum class Event : std::uint32_t {
  kRead,
  kWrite,
  kAtomic,
  kAtomicSum,    // an atomic operation whose result depends on how many have come before
  kBadIndex,     // the address is that of the sanitizer's description of the array, and the size is the index
  kBarrierSite,  // the size tells which of the source's barriers comes next
  kKernelEnd,    // the thread has come to the closing brace, and not to a `return`
};

struct RingFiber {
  void* stack_pointer;
  void* frame_pointer;
  void* resume_at;
  RingFiber* next;
  std::array<std::uint32_t, 3> index;
};

struct ThreadState : BasicThreadState {
  std::array<std::uint32_t, 3> thread_end;  // a call of a kernel runs the threads from thread_index up to this
  RingFiber* fiber;                         // the thread that starts; null outside a ring
  void (*check)(void* scheduler, Event event, const void* address, std::size_t size, const void* frame);
};

// The two offsets are from the field itself.
struct SourceLine {
  std::int32_t code;
  std::int32_t file_name;
  std::uint32_t line;  // 0 in hipjit's and the system's headers
};

// How a kernel's threads must be run, by which of the prelude's functions it can reach.
enum class Schedule : std::uint32_t {
  kGeneral,     // one call for each thread, on a fiber that may wait for anything
  kLoop,        // it never waits, so one call runs a whole block
  kRing,        // it waits only at plain barriers
  kInLockstep,  // its twin in kLockstepSection runs instead
};

struct KernelDescriptor {
  void (*invoke)(const void* kernel, const void* const* arguments);
  std::uint32_t max_threads;
  std::uint32_t argument_count;
  // A size and an alignment for each argument follow, as 32-bit numbers, and then its Schedule.
};

struct KernelSymbols {
  ElfSymbol kernel;
  ElfSymbol descriptor;
};
std::vector<KernelSymbols> kernel_symbols(const Elf& elf);

// In a relocatable object: the symbol that the pointer called `variable` points to, or nothing.
std::string pointer_target(const Elf& elf, std::string_view variable);
// In a relocatable object: the `extern __shared__` variables.
Strings dynamic_shared_symbols(const Elf& elf);
// In a relocatable object: the undefined symbols that neither a kernel nor a variable reaches.
Strings unneeded_symbols(const Elf& elf);
// What a kernel can write, outside shared memory.
Strings variable_symbols(const Elf& elf);
bool is_lockstep_build(const Elf& elf);
bool is_checked_build(const Elf& elf);

struct KernelNeeds {
  std::string symbol;
  Schedule schedule = Schedule::kGeneral;
  bool has_own_variables = false;   // a second library could not share them
  std::size_t schedule_offset = 0;  // in the file
};
// In a relocatable object. Those that use warp functions with no mask get kInLockstep.
std::vector<KernelNeeds> needs_of_kernels(const Elf& elf);

// Whether this machine runs what a build with kNeedsAvx2 has.
bool has_avx2();

}  // namespace hipjit::host
