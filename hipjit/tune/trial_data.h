// Keeps the caller's data as it was. Memory is saved just before a trial first writes to it, and is restored as soon as
// that candidate's turn ends. So between turns all data is the caller's, and memory may be freed.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/launch/launch_observer.h"
#include "hipjit/tune.h"
#include "hipjit/tune/reach.h"
#include "hipjit/tune/region.h"

namespace hipjit {

// The beginning and the size of some memory, and how it is searched for pointers.
using SearchedRange = std::tuple<void*, std::size_t, PointerSearch>;

// What one candidate has been seen to do.
struct Footprint {
  std::vector<RegionPtr> regions{};
  // Arrays that each run makes and frees, by their place among a run's writes and their size. They are not saved.
  std::set<std::pair<std::size_t, std::size_t>> temporaries{};
  std::map<SearchedRange, Digest> searched{};  // each with a digest of its first part
  bool has_run = false;
  bool can_be_replayed = true;  // by a graph
  bool writes_unknown_memory = false;
};

// For the thread that tunes.
class TrialData : private LaunchObserver {
 public:
  // The arguments must outlive it. It does nothing on the device yet.
  TrialData(std::string_view id, const Stream& stream, const TuneOptions& options);

  // Calls `work`, which may run the candidate, and then restores what that has written, even after an exception.
  void take_turn(Footprint& footprint, const std::function<void()>& work);
  // Within a turn: runs the trial once. Throws kInvalidArgument before a launch whose writes could not be undone.
  void run(const Trial& trial, const Stream& on);
  // Within a turn: has the data be the caller's again, and then calls its reset.
  void start_afresh();
  // Unless the application has said what its trials write, throws for a kernel that it launches by itself.
  void refuse_unseen_launches_of(const std::string& kernel, Footprint& footprint) const;
  // The application may change its data while candidates are prepared, so no copy outlasts a wave.
  void drop_copies();
  // Calls the application's reset for the last time, if any trial has run.
  void finish();

 private:
  void will_launch(const detail::Function& kernel, const void* const* values, void* stream) override;
  void will_hand_out(const detail::Function& kernel) override;
  void will_pass(const KnownMemory& array) override { passed_.push_back(array); }
  void will_write(const KnownMemory& array) override;
  void will_write_buffer(const detail::Memory& buffer, void* stream) override;
  void will_need_host() override { footprint_->can_be_replayed = false; }

  void declare_ranges();
  void restore();
  void hold_regions();
  void follow(std::byte* address, const ParameterReach& how, const std::string& name);
  [[nodiscard]] SearchedRange as_untyped(const KnownMemory& memory) const;
  void search(const SearchedRange& range, const std::string& name);
  bool follow_words(std::string_view bytes, PointerSearch which, const std::string& name);
  [[nodiscard]] bool is_scratch(const std::byte* address);
  [[nodiscard]] std::vector<KnownMemory> extents_at(const std::byte* address);
  [[nodiscard]] RegionPtr region_at(const std::byte* address);
  [[nodiscard]] bool is_alive(const RegionPtr& region) const;
  void protect(const KnownMemory& memory, Region::Role role, const std::string& name);
  void use(const RegionPtr& region);
  void refuse_in_capture() const;
  void meet_unknown_memory(const std::string& what, bool is_covered, Footprint& footprint) const;

  struct KernelReach {
    std::vector<ParameterReach> parameters;
    std::vector<detail::ModuleVariable> variables;
    Strings names;  // of the parameters
  };
  const KernelReach& reach_of_kernel(const detail::Function& kernel);

  const std::string_view id_;
  const Stream& stream_;
  driver::Device& driver_;
  const TuneOptions& options_;
  const std::vector<KnownMemory> callers_buffers_ = live_buffers();
  std::map<const std::byte*, std::weak_ptr<Region>> regions_;  // by where they begin
  std::vector<RegionPtr> declared_;
  bool has_run_ = false;

  // Of the present turn.
  Footprint* footprint_ = nullptr;
  std::map<RegionPtr, std::shared_ptr<const void>> held_;  // with what keeps each alive
  std::map<std::pair<std::shared_ptr<const void>, const KernelInfo*>, KernelReach> kernels_;
  std::vector<KnownMemory> buffers_;
  std::optional<std::uint64_t> buffers_listed_;  // buffers_made() when they were

  // Of the present run.
  LaunchObserver* outer_ = nullptr;
  void* timed_stream_ = nullptr;
  std::vector<KnownMemory> passed_;
  std::map<SearchedRange, std::string> to_search_;  // what pointers have led to, with their names
  std::size_t writes_ = 0;
  std::map<RegionPtr, std::pair<std::size_t, std::size_t>> new_in_run_;  // as in Footprint::temporaries
};

}  // namespace hipjit
