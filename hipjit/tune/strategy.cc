#include "hipjit/tune/strategy.h"

#include <cmath>
#include <numeric>
#include <set>
#include <unordered_set>

#include "hipjit/tune/speed_model.h"

namespace hipjit {
namespace {

// Loading a module would disturb a timing, and a Trial may hold memory.
constexpr std::size_t kLargestWave = 128;
constexpr std::size_t kSmallestWave = 8;
// The model learns about so many times, so a larger budget has larger waves, which keep more workers busy.
constexpr std::size_t kWaves = 16;
constexpr std::size_t kSampleSize = 16;

// These bound the model's cost to some tens of milliseconds a wave.
constexpr std::size_t kMostObserved = 192;
constexpr std::size_t kBestWithNeighbours = 16;
constexpr std::size_t kMostNeighbours = 1024;
constexpr std::size_t kRandomProspects = 512;
constexpr std::size_t kMostPicks = 256;

using TrialResults = std::vector<CandidateTrials::Result>;

// Scaled for the model. All of the slower half count alike, so that the model spends itself on the faster.
std::vector<double> speeds_of(const TrialResults& fastest_first) {
  const auto timed = std::ranges::count_if(fastest_first, [](const auto& each) { return each.time.has_value(); });
  const std::chrono::nanoseconds median = fastest_first[static_cast<std::size_t>(timed) / 2].time.value();
  std::vector<double> speeds;
  for (const auto& each : fastest_first) {
    speeds.push_back(-std::log1p(static_cast<double>(std::min(each.time.value_or(median), median).count())));
  }
  const auto count = static_cast<double>(speeds.size());
  const double mean = std::reduce(speeds.begin(), speeds.end()) / count;
  for (double& speed : speeds) speed -= mean;
  const double deviation = std::sqrt(std::inner_product(speeds.begin(), speeds.end(), speeds.begin(), 0.0) / count);
  for (double& speed : speeds) speed /= std::max(deviation, 1e-9);
  return speeds;
}

class Explorer {
 public:
  Explorer(const SearchSpace& space, const SearchPlan& plan)
      : space_(space),
        plan_(plan),
        first_(plan.first.rbegin(), plan.first.rend()),
        order_(space.size(), plan.seed),
        random_(plan.seed + 1) {}

  SearchExtent run(CandidateTrials& trials) {
    const bool tries_all = plan_.budget >= space_.size() && !plan_.wave_size;
    const std::size_t wave_size = plan_.wave_size.value_or(
        tries_all ? kLargestWave : std::clamp(plan_.budget / kWaves, kSmallestWave, kLargestWave));
    std::size_t tried = 0;
    while (has_more() && tried < plan_.budget && !trials.is_out_of_time()) {
      if (!tries_all && tried >= std::min(kSampleSize, plan_.budget / 2)) learn(trials.results());
      const std::size_t goal = tried + std::min(wave_size, plan_.budget - tried);
      while (has_more() && tried < goal) {
        std::vector<std::size_t> candidates;
        while (has_more() && tried + candidates.size() < goal) {
          if (const std::size_t each = next(); drawn_.insert(each).second) candidates.push_back(each);
        }
        tried += trials.prepare(candidates);
      }
      trials.time_wave();
    }
    return {.tried = tried, .is_exhaustive = !has_more()};
  }

 private:
  [[nodiscard]] bool has_more() const { return drawn_.size() < space_.size(); }

  // It may have been drawn before.
  std::size_t next() {
    if (!first_.empty()) {
      const std::size_t candidate = first_.back();
      first_.pop_back();
      return candidate;
    }
    if (prospects_.empty() || picks_ == kMostPicks) return order_.next();
    const auto best = std::ranges::max_element(prospects_, {}, [&](std::size_t i) { return model_->upper_bound(i); });
    const std::size_t place = *best;
    prospects_.erase(best);
    model_->expect(place);
    ++picks_;
    return modelled_[place];
  }

  void learn(TrialResults results) {
    std::ranges::stable_sort(results, {},
                             [](const auto& each) { return each.time.value_or(std::chrono::nanoseconds::max()); });
    prospects_.clear();
    if (results.empty() || !results[0].time) return;
    const std::vector<double> speeds = speeds_of(results);
    // Of too many, the model gets the fastest and an even sample of the rest.
    const std::size_t step = results.size() / (kMostObserved / 2) + 1;
    std::vector<double> observed;
    modelled_.clear();
    for (std::size_t i = 0; i < results.size();
         i += i < kMostObserved / 2 || results.size() <= kMostObserved ? 1 : step) {
      modelled_.push_back(results[i].candidate);
      observed.push_back(speeds[i]);
    }
    for (const std::size_t candidate : find_prospects(results)) {
      prospects_.push_back(modelled_.size());
      modelled_.push_back(candidate);
    }
    std::vector<SearchSpace::Point> points;
    for (const std::size_t candidate : modelled_) points.push_back(space_.point_of(candidate));
    model_.emplace(space_.extents(), std::move(points));
    for (std::size_t i = 0; i < observed.size(); ++i) model_->observe(i, observed[i]);
    picks_ = 0;
  }

  // Those that differ from one of the best in one axis, and some at random.
  std::set<std::size_t> find_prospects(const TrialResults& fastest_first) {
    const SearchSpace::Point extents = space_.extents();
    const std::size_t reach = std::max<std::size_t>(kMostNeighbours / kBestWithNeighbours / extents.size(), 8);
    std::set<std::size_t> found;
    const auto add = [&](std::size_t candidate) {
      if (!drawn_.contains(candidate)) found.insert(candidate);
    };
    for (std::size_t i = 0; i < std::min(fastest_first.size(), kBestWithNeighbours) && found.size() < kMostNeighbours;
         ++i) {
      const SearchSpace::Point centre = space_.point_of(fastest_first[i].candidate);
      for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        SearchSpace::Point point = centre;
        const std::size_t end = std::min(extents[axis], centre[axis] + reach + 1);
        for (point[axis] = centre[axis] - std::min(centre[axis], reach); point[axis] < end; ++point[axis])
          add(space_.number_at(point));
      }
    }
    for (std::size_t i = 0; i < kRandomProspects; ++i) add(random_() % space_.size());
    return found;
  }

  const SearchSpace& space_;
  const SearchPlan& plan_;
  std::vector<std::size_t> first_;  // the next is the last
  SeededOrder order_;
  std::mt19937_64 random_;
  std::unordered_set<std::size_t> drawn_;

  std::optional<SpeedModel> model_;
  std::vector<std::size_t> modelled_;   // the candidate of each of the model's points
  std::vector<std::size_t> prospects_;  // the model's points that have not been drawn
  std::size_t picks_ = 0;
};

}  // namespace

SearchExtent explore(const SearchSpace& space, const SearchPlan& plan, CandidateTrials& trials) {
  return Explorer(space, plan).run(trials);
}

}  // namespace hipjit
