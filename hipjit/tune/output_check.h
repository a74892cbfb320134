// Tells which candidates give the same results: docs/tuning.md.
#pragma once

#include "hipjit/base/log.h"
#include "hipjit/base/text.h"
#include "hipjit/tune/elements.h"
#include "hipjit/tune/trial_data.h"

namespace hipjit {

inline bool is_output(const RegionPtr& region) { return region->role == Region::Role::kOutput; }

// What one run has changed.
struct ChangedRegion {
  RegionPtr region;
  std::shared_ptr<const std::string> bytes;  // null if only a check judges them
  double typical_magnitude = 0;
};
using Outputs = std::vector<ChangedRegion>;

// All of its functions that take a Footprint are for that candidate's turn.
class OutputCheck {
 public:
  // The arguments must outlive it.
  OutputCheck(TrialData& data, const Stream& stream, const TuneOptions& options)
      : data_(data),
        stream_(stream),
        tolerance_{.relative = options.rtol, .absolute = options.atol},
        compares_(options.reference || !options.check),
        spares_zeros_(options.reset != nullptr) {}

  // An output may hold the right answer already, or zeros by chance. A candidate that writes nothing, or that adds to
  // it, would then look right. So the first few candidates run on data that is nudged, which shows the elements that
  // they overwrite; and these are poisoned for all later runs. It also shows which regions they read.
  void probe(const Trial& trial, const Footprint& footprint);
  [[nodiscard]] bool needs_probing() const { return probed_ < kProbedCandidates && groups_.empty(); }

  // Runs the trial once from the caller's data, and leaves the results in place.
  Outputs run(const Trial& trial, const Footprint& footprint);

  // Such as "in argument 2 of kernel k, element 7 is 0, not 2.5". Empty if they agree.
  [[nodiscard]] std::optional<std::string> difference(const Outputs& actual, const Outputs& expected) const;

  // Returns the group's index. If the application judges the results, all that write anything are one group.
  std::size_t join_group(std::string candidate, Outputs outputs, bool is_judged);
  // The largest groups that write anything, or else the one that does not.
  [[nodiscard]] std::vector<std::size_t> leading_groups() const;
  [[nodiscard]] bool writes_nothing(std::size_t group) const { return groups_[group].writes_nothing; }
  // The one that leads. It warns of the others, and throws kInvalidArgument if the vote
  // leaves a doubt.
  [[nodiscard]] std::size_t choose_group(std::string_view id, const Log& log) const;

 private:
  // Candidates whose outputs agree. Those that write nothing are a group too.
  struct Group {
    Outputs outputs;  // of its first member; dropped if there are too many groups
    bool writes_nothing = false;
    Strings members{};
  };

  // One may be wrong, and leave a part of its output alone.
  static constexpr int kProbedCandidates = 3;

  void run_from(const Trial& trial, const Footprint& footprint, const std::function<void()>& disturb);
  static Outputs read_outputs(const Footprint& footprint, bool with_bytes);
  bool probe_region(const Trial& trial, const Footprint& footprint, const RegionPtr& region, const Outputs& outputs);
  // Whether the last run has left other results than `outputs` anywhere else.
  [[nodiscard]] bool has_changed_others(const Outputs& outputs, const RegionPtr& disturbed) const;
  [[nodiscard]] std::optional<std::string> difference_in(const Region& region, std::string_view actual,
                                                         std::string_view expected, double typical) const;
  [[nodiscard]] bool only_lacks_results_of(const Outputs& actual, const Outputs& other) const;
  [[nodiscard]] bool may_spoil_converged_data(const Group& writers) const;

  TrialData& data_;
  const Stream& stream_;
  const Tolerance tolerance_;
  const bool compares_;
  // A reset that zeroes an output says that the application does, and so that a candidate may add to it.
  const bool spares_zeros_;
  int probed_ = 0;
  std::vector<Group> groups_;
};

}  // namespace hipjit
