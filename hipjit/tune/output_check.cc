#include "hipjit/tune/output_check.h"

#include "hipjit/base/text.h"

namespace hipjit {
namespace {

// Each holds a copy of the outputs.
constexpr std::size_t kMostGroupsWithOutputs = 8;

const ChangedRegion* change_of(const Outputs& outputs, const RegionPtr& region) {
  const auto found = std::ranges::find(outputs, region, &ChangedRegion::region);
  return found == outputs.end() ? nullptr : &*found;
}

}  // namespace

Outputs OutputCheck::run(const Trial& trial, const Footprint& footprint) {
  run_from(trial, footprint, [] {});
  Outputs outputs = read_outputs(footprint, compares_);
  // Only floats are probed for this. Anything else is taken to be read if it changes.
  for (const RegionPtr& region : footprint.regions) {
    if (is_output(region) && !is_float(region->memory.range.type) &&
        region->memory.range.bytes <= Region::kMostCompared) {
      region->is_read = region->is_read.value_or(false) || change_of(outputs, region) != nullptr;
    }
  }
  return outputs;
}

void OutputCheck::run_from(const Trial& trial, const Footprint& footprint, const std::function<void()>& disturb) {
  data_.start_afresh();
  for (const RegionPtr& region : footprint.regions) {
    region->write_poison();
  }
  disturb();
  data_.run(trial, stream_);
  stream_.device().synchronize();
}

Outputs OutputCheck::read_outputs(const Footprint& footprint, bool with_bytes) {
  Outputs outputs;
  for (const RegionPtr& region : footprint.regions) {
    if (!is_output(region)) continue;
    if (!with_bytes) {
      if (region->has_changed()) outputs.push_back({.region = region, .bytes = nullptr});
      continue;
    }
    auto bytes = region->read();
    if (has_same_values(region->memory.range.type, *bytes, region->start())) continue;
    const double typical = typical_magnitude(region->memory.range.type, region->start(), *bytes);
    outputs.push_back({.region = region, .bytes = std::move(bytes), .typical_magnitude = typical});
  }
  return outputs;
}

void OutputCheck::probe(const Trial& trial, const Footprint& footprint) {
  std::vector<RegionPtr> regions;
  std::ranges::copy_if(footprint.regions, std::back_inserter(regions), is_output);
  std::erase_if(regions, [](const RegionPtr& region) { return region->is_all_poison; });
  if (regions.empty()) return;
  run_from(trial, footprint, [] {});
  const Outputs outputs = read_outputs(footprint, /*with_bytes=*/true);
  bool writes = !outputs.empty();
  for (const RegionPtr& region : regions) {
    const ElementType type = region->memory.range.type;
    // Integers may be links, keys or lengths, and other values there can hang or crash a right kernel. So only a single
    // one is nudged, where nothing else can be the output.
    const bool is_lone_integer = type == ElementType::kInteger && region->memory.range.bytes <= sizeof(std::uint64_t) &&
                                 footprint.regions.size() == 1 && outputs.empty();
    if (is_float(type) || is_lone_integer) writes |= probe_region(trial, footprint, region, outputs);
  }
  if (writes) ++probed_;
}

// Returns whether it has poisoned anything.
bool OutputCheck::probe_region(const Trial& trial, const Footprint& footprint, const RegionPtr& region,
                               const Outputs& outputs) {
  const ElementType type = region->memory.range.type;
  const auto result_from = [&](const std::string& bytes) {
    run_from(trial, footprint, [&] { region->write(bytes); });
    return region->read();
  };
  const std::string& start = region->start();
  const ChangedRegion* change = change_of(outputs, region);
  const std::string& result = change != nullptr ? *change->bytes : start;
  const double typical = change != nullptr ? change->typical_magnitude : 0;
  const std::string nudged_start = nudged(type, start);
  const auto second = result_from(nudged_start);
  const std::string& nudged_result = *second;
  const bool has_same_results = has_same_writes(type, start, result, nudged_result);
  if (is_float(type)) region->is_read = region->is_read.value_or(false) || !has_same_results;
  const ProbeRuns runs{.start = start, .result = result, .nudged_start = nudged_start, .nudged_result = nudged_result};
  // A kernel that rounds its input, or iterates from it, gets over a nudge too. A large poison could then be an index
  // out of bounds, or a guess that never converges. So the poison grows only while it leaves no trace at all.
  std::string poisoned;
  for (const char poison : std::span(kPoisons).first(!is_float(type) ? 1 : has_same_results ? kPoisons.size() : 2)) {
    poisoned = poison_overwritten(type, runs, spares_zeros_, poison);
    if (poisoned.empty()) return false;
    const auto after = result_from(poisoned);
    const bool is_trace_seen = has_same_results && poison != kPoisons.back()
                                   ? !has_same_values(type, *after, result)
                                   : first_difference(type, *after, result, tolerance_, typical).has_value();
    if (is_trace_seen || has_changed_others(outputs, region)) {
      region->is_read = true;
      region->is_added_to |= has_added_alike(
          type, {.start = start, .result = result, .nudged_start = poisoned, .nudged_result = *after}, typical);
      return false;
    }
  }
  region->is_all_poison = is_float(type) && poisoned.find_first_not_of(kPoisons.back()) == std::string::npos;
  region->poisoned = std::move(poisoned);
  return true;
}

bool OutputCheck::has_changed_others(const Outputs& outputs, const RegionPtr& disturbed) const {
  return std::ranges::any_of(outputs, [&](const ChangedRegion& other) {
    return other.region != disturbed &&
           difference_in(*other.region, *other.region->read(), *other.bytes, other.typical_magnitude);
  });
}

std::optional<std::string> OutputCheck::difference_in(const Region& region, std::string_view actual,
                                                      std::string_view expected, double typical) const {
  const auto found = first_difference(region.memory.range.type, actual, expected, tolerance_, typical);
  return found ? std::optional(cat("in ", region.name, ", ", *found)) : std::nullopt;
}

std::optional<std::string> OutputCheck::difference(const Outputs& actual, const Outputs& expected) const {
  if (actual.empty() != expected.empty()) return actual.empty() ? "it writes nothing" : "the others write nothing";
  bool has_compared = false;
  for (const ChangedRegion& wanted : expected) {
    const ChangedRegion* got = change_of(actual, wanted.region);
    if (got == nullptr && !wanted.region->is_shared) continue;
    if (got == nullptr) return cat("it leaves ", wanted.region->name, " as it was");
    if (auto found = difference_in(*wanted.region, *got->bytes, *wanted.bytes,
                                   std::min(got->typical_magnitude, wanted.typical_magnitude)))
      return found;
    has_compared = true;
  }
  for (const ChangedRegion& got : actual) {
    if (got.region->is_shared && change_of(expected, got.region) == nullptr)
      return cat("it also changes ", got.region->name);
  }
  // Candidates that share no output may each have made their own.
  const auto shape = [](const ChangedRegion& each) {
    return std::pair(each.bytes->size(), each.region->memory.range.type);
  };
  if (has_compared || !std::ranges::equal(actual, expected, {}, shape, shape)) return std::nullopt;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (auto found =
            difference_in(*actual[i].region, *actual[i].bytes, *expected[i].bytes, expected[i].typical_magnitude))
      return found;
  }
  return std::nullopt;
}

// Several candidates may well share the fault of a grid that rounds down, or of a sum that overflows.
bool OutputCheck::only_lacks_results_of(const Outputs& actual, const Outputs& other) const {
  const auto only_lacks = [&](const ChangedRegion& own) {
    const ChangedRegion* theirs = change_of(other, own.region);
    return theirs != nullptr && only_lacks_results(own.region->memory.range.type, own.region->start(), *own.bytes,
                                                   *theirs->bytes, tolerance_, theirs->typical_magnitude);
  };
  return !actual.empty() && std::ranges::all_of(actual, only_lacks);
}

// Candidates that change nothing are wrong if the output is one to overwrite. If it is updated, they may be right.
bool OutputCheck::may_spoil_converged_data(const Group& writers) const {
  const auto idle = std::ranges::find_if(groups_, &Group::writes_nothing);
  return idle != groups_.end() && idle->members.size() > writers.members.size() &&
         std::ranges::any_of(writers.outputs, [](const ChangedRegion& each) { return each.region->poisoned.empty(); });
}

std::size_t OutputCheck::join_group(std::string candidate, Outputs outputs, bool is_judged) {
  const bool has_no_outputs = outputs.empty();
  const auto agrees = [&](const Group& group) {
    if (has_no_outputs || group.writes_nothing) return has_no_outputs == group.writes_nothing;
    return is_judged || (!group.outputs.empty() && !difference(outputs, group.outputs));
  };
  const auto index = static_cast<std::size_t>(std::ranges::find_if(groups_, agrees) - groups_.begin());
  if (index == groups_.size()) {
    std::vector<Group*> with_outputs;
    for (Group& group : groups_) {
      if (!group.outputs.empty()) with_outputs.push_back(&group);
    }
    if (with_outputs.size() >= kMostGroupsWithOutputs)
      std::ranges::min(with_outputs, {}, [](const Group* each) { return each->members.size(); })->outputs.clear();
    groups_.push_back({.outputs = is_judged ? Outputs() : std::move(outputs), .writes_nothing = has_no_outputs});
  }
  groups_[index].members.push_back(std::move(candidate));
  return index;
}

std::vector<std::size_t> OutputCheck::leading_groups() const {
  const auto rank = [](const Group& group) { return std::pair(!group.writes_nothing, group.members.size()); };
  std::vector<std::size_t> leading;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!leading.empty() && rank(groups_[i]) > rank(groups_[leading[0]])) leading.clear();
    if (leading.empty() || rank(groups_[i]) == rank(groups_[leading[0]])) leading.push_back(i);
  }
  return leading;
}

std::size_t OutputCheck::choose_group(std::string_view id, const Log& log) const {
  constexpr std::size_t kMostNamed = 10;
  const std::vector<std::size_t> leading = leading_groups();
  const Group& chosen = groups_[leading[0]];
  const auto names = [&](const Group& group) {
    const std::size_t named = std::min(group.members.size(), kMostNamed);
    const std::string some =
        join(Strings(group.members.begin(), group.members.begin() + static_cast<std::ptrdiff_t>(named)), ", ");
    return named < group.members.size() ? cat(some, " and ", group.members.size() - named, " more") : some;
  };
  std::string others;
  bool is_outdone = false;
  for (const Group& group : std::span(groups_).first(std::min(groups_.size(), kMostNamed))) {
    if (&group == &chosen) continue;
    std::optional<std::string> why;
    if (group.writes_nothing) why = "it writes nothing";
    if (!group.outputs.empty() && !chosen.outputs.empty()) why = difference(group.outputs, chosen.outputs);
    is_outdone |= only_lacks_results_of(chosen.outputs, group.outputs);
    others += cat("\n  ", names(group), why ? ": " + *why : "");
  }
  if (groups_.size() > kMostNamed) others += "\n  and more";
  std::string_view doubt;
  if (leading.size() > 1) doubt = "no group that agrees is the largest";
  if (is_outdone) doubt = "most lack results that others give";
  if (may_spoil_converged_data(chosen)) doubt = "most change nothing";
  if (!doubt.empty()) {
    throw_invalid(cat("cannot tune ", quote(id), ": the candidates' results differ, and ", doubt,
                      ". Give a check or a reference, or list in scratch a workspace whose contents no later launch "
                      "needs. These differ from ",
                      names(chosen), ":", others));
  }
  if (!others.empty()) {
    log.write(LogLevel::kWarn, cat("tuning ", quote(id), ": ", chosen.members.size(),
                                   chosen.members.size() == 1 ? " candidate is" : " candidates agree, and are",
                                   " kept. These give other results, and are left out:", others));
  }
  return leading[0];
}

}  // namespace hipjit
