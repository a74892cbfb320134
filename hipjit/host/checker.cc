#include "hipjit/host/checker.h"

#include <algorithm>
#include <cstring>

namespace hipjit::driver {
namespace {

// Shared memory starts with this in each byte. A function of the C library writes without telling, and changes it.
constexpr char kUnwrittenByte = '\xa5';

// How far past the last shared variable an address still counts as a stray from it.
constexpr std::size_t kSharedMargin = 64;

std::string_view bytes_at(const Checker::Step& step) { return {pointer_at<const char>(step.address), step.size}; }

const char* verb_for(host::Event event) {
  return event == host::Event::kRead ? "reads" : event == host::Event::kWrite ? "writes" : "atomically changes";
}

// The layouts that GCC and clang give to their sanitizer.
struct SanitizerType {
  std::uint16_t kind;
  std::uint16_t width_and_sign;  // the logarithm of the bits, above a bit that is set for a signed integer
  char name;                     // its first letter
};
struct IndexCheck {
  const char* file;
  std::uint32_t line;
  std::uint32_t column;
  const SanitizerType* array;
  const SanitizerType* index;
};

}  // namespace

void Checker::begin_launch(const HostLaunch& launch, const host::ThreadState& state) {
  launch_ = &launch;
  library_ = launch.kernel.checked;
  shared_ = {reinterpret_cast<std::uintptr_t>(&state) - library_->state_offset, library_->shared_size + kSharedMargin};
  variables_ = library_->shared;
  for (CheckedLibrary::SharedVariable& variable : variables_) {
    if (variable.name.empty()) variable.offsets.size = launch.shared_bytes;
  }
  last_variable_ = 0;
  lines_ = {};
  reached_.begin_launch(launch, {library_->image, {shared_.begin, library_->shared_size}}, library_->allocates);
  history_.begin_launch(library_->shared_size, launch.kernel.warp_size);
}

void Checker::begin_block() {
  history_.begin_block();
  ended_thread_.reset();
  for (const CheckedLibrary::SharedVariable& variable : variables_) {
    if (variable.is_users)
      std::memset(pointer_at(shared_.begin + variable.offsets.begin), kUnwrittenByte, variable.offsets.size);
  }
}

bool Checker::accepts(const Step& step) {
  if (second_write_ && (step.event != host::Event::kRead || step.thread != second_write_->step.thread) &&
      !accepts_second_write())
    return false;
  switch (step.event) {
    case host::Event::kBadIndex:
      return refuse_index(step);
    case host::Event::kBarrierSite:
      barriers_[step.thread] = {step.size, line_of(step)};
      return true;
    case host::Event::kKernelEnd:
      ended_thread_ = ended_thread_.value_or(step.thread);
      return true;
    case host::Event::kAtomic:
    case host::Event::kAtomicSum: {
      // A plain write and an atomic operation on the same word are not ordered by that operation itself.
      const bool is_accepted = accepts_access(step);
      history_.note_atomic(step.thread);
      return is_accepted;
    }
    default:
      return step.size == 0 || accepts_access(step);
  }
}

inline bool Checker::accepts_access(const Step& step) {
  if (shared_.has(step.address) &&
      (step.address - shared_.begin < library_->shared_size || !reached_.allows(step.address, step.size)))
    return accepts_shared(step);
  if (!reached_.allows(step.address, step.size)) {
    return refuse("out of bounds: " + step_text(step, line_of(step), reached_.describe({step.address, step.size})));
  }
  if (step.event != host::Event::kWrite && step.size >= sizeof(void*)) reached_.note_values(step.address, step.size);
  return true;
}

inline bool Checker::accepts_shared(const Step& step) {
  const AddressRange offsets{step.address - shared_.begin, step.size};
  if (!variables_[last_variable_].offsets.has(offsets.begin, offsets.size)) {
    const auto after =
        std::ranges::upper_bound(variables_, offsets.begin, {}, [](const auto& each) { return each.offsets.begin; });
    if (after == variables_.begin() || !after[-1].offsets.has(offsets.begin, offsets.size)) {
      return refuse("out of bounds: " + step_text(step, line_of(step), shared_text(step)));
    }
    if (!after[-1].is_users) return true;
    last_variable_ = static_cast<std::size_t>(after - variables_.begin() - 1);
  }
  if (!variables_[last_variable_].is_users) return true;
  const host::SourceLine* line = line_of(step);
  const SharedHistory::Finding finding = history_.add(offsets, step.thread, step.event, line);
  if (finding.has_race) return accepts_race(step, line, finding);
  const bool uses_value = step.event == host::Event::kRead || step.event == host::Event::kAtomicSum;
  if (finding.is_unwritten && uses_value && !unwritten_read_ &&
      bytes_at(step).find_first_not_of(kUnwrittenByte) == std::string_view::npos) {
    unwritten_read_ = cat("uninitialized shared memory: ", step_text(step, line, shared_text(step)),
                          ", which no thread of the block has written");
  }
  return true;
}

bool Checker::accepts_race(const Step& step, const host::SourceLine* line, const SharedHistory::Finding& finding) {
  if (finding.is_second_write) {
    second_write_ = {.step = step, .line = line, .other = finding.other, .before = std::string(bytes_at(step))};
    return true;
  }
  fault_ = race_text(step, line, finding.other);
  return false;
}

bool Checker::accepts_second_write() {
  const std::optional<SecondWrite> write = std::exchange(second_write_, {});
  if (!write || bytes_at(write->step) == write->before) return true;
  fault_ = race_text(write->step, write->line, write->other);
  return false;
}

// What follows from a value that nothing wrote is not the cause.
bool Checker::refuse(std::string fault) {
  fault_ = unwritten_read_.value_or(std::move(fault));
  return false;
}

bool Checker::refuse_index(const Step& step) {
  const IndexCheck& check = *pointer_at<const IndexCheck>(step.address);
  const unsigned unused_bits = 64U - std::min(1U << (check.index->width_and_sign >> 1U), 64U);
  const bool is_signed = (check.index->width_and_sign & 1U) != 0;
  const std::string index =
      is_signed ? cat(static_cast<std::int64_t>(step.size << unused_bits) >> unused_bits) : cat(step.size);
  return refuse(cat("out of bounds: ", thread_text(step.thread), " at ", CheckedLibrary::describe(line_of(step)),
                    " uses the index ", index, " in an array of type ", &check.array->name));
}

Checker::Fault Checker::pass_barrier(const std::vector<std::uint32_t>& threads) {
  if (!accepts_second_write()) return fault_;
  const Barrier first = barriers_[threads.front()];
  const auto divergence = [&](std::uint32_t other, const std::string& what) {
    return cat("a barrier that only some threads reach: ", thread_text(threads.front()), " waits at ",
               CheckedLibrary::describe(first.line), ", but ", thread_text(other), what);
  };
  if (ended_thread_) return divergence(*ended_thread_, " has gone past it to the end of the kernel");
  for (const std::uint32_t thread : threads) {
    const Barrier own = std::exchange(barriers_[thread], {});
    if (own.site != first.site && own.site != 0 && first.site != 0)
      return divergence(thread, " waits at another, at " + CheckedLibrary::describe(own.line));
  }
  history_.pass_barrier();
  return unwritten_read_;
}

Checker::Fault Checker::end_block() { return accepts_second_write() ? unwritten_read_ : fault_; }

// The innermost frame in the user's own source.
inline const host::SourceLine* Checker::line_of(const Step& step) {
  for (const auto* frame = static_cast<const FrameRecord*>(step.frame); library_->image.has(frame->return_address);
       frame = frame->caller) {
    CachedLine& cached = lines_[frame->return_address % lines_.size()];
    if (cached.return_address != frame->return_address)
      cached = {frame->return_address, library_->line_at(frame->return_address)};
    if (cached.line != nullptr) return cached.line;
    if (frame->caller <= frame) break;
  }
  return nullptr;
}

std::string Checker::shared_text(const Step& step) const {
  const std::uintptr_t offset = step.address - shared_.begin;
  const auto& variable = *std::ranges::min_element(variables_, {}, [&](const CheckedLibrary::SharedVariable& each) {
    return each.is_users ? each.offsets.distance_to(offset) : SIZE_MAX;
  });
  return cat(bytes_text({offset, step.size}, variable.offsets.begin), " of ",
             variable.name.empty() ? "the dynamic shared memory" : "the shared variable " + variable.name, " (",
             variable.offsets.size, " bytes)");
}

std::string Checker::thread_text(std::uint64_t thread) const {
  const Index3 index = index_in(launch_->block, thread);
  return cat("thread (", index[0], ", ", index[1], ", ", index[2], ")");
}

std::string Checker::step_text(const Step& step, const host::SourceLine* line, const std::string& place) const {
  return cat(thread_text(step.thread), " at ", CheckedLibrary::describe(line), " ", verb_for(step.event), " ", place);
}

std::string Checker::race_text(const Step& step, const host::SourceLine* line,
                               const SharedHistory::Access& other) const {
  const bool is_one_warp = (step.thread ^ other.thread) < launch_->kernel.warp_size;
  return cat("a race: ", step_text(step, line, shared_text(step)), ", which ", thread_text(other.thread), " ",
             verb_for(other.event), " at ", CheckedLibrary::describe(other.line), " with no __syncthreads()",
             is_one_warp ? " or __syncwarp()" : "", " between");
}

}  // namespace hipjit::driver
