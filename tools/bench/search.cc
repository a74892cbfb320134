// How well the search does in spaces whose every candidate has been timed. It needs no GPU.
#include <map>
#include <numeric>
#include <set>

#include "hipjit/base/file.h"
#include "hipjit/tune/strategy.h"
#include "tools/bench/harness.h"

namespace hipjit::bench {
namespace {

constexpr std::size_t kBudget = 128;
constexpr int kSeeds = 100;

// A header of the axes' names, and a row for each candidate that meets the kernel's constraints: its values, and its
// time in milliseconds or "failed".
class RecordedSpace {
 public:
  explicit RecordedSpace(const std::string& path) {
    Strings lines = split(replace_all(read_file(path), "\r", ""), '\n');
    std::erase(lines, "");
    Strings names = split(lines.at(0), ',');
    names.pop_back();
    std::vector<std::pair<std::map<std::string, int>, std::string>> rows;
    std::vector<std::set<int>> values(names.size());
    for (const std::string& line : std::span(lines).subspan(1)) {
      const Strings cells = split(line, ',');
      auto& [candidate, time] = rows.emplace_back();
      for (std::size_t i = 0; i < names.size(); ++i) values[i].insert(candidate[names[i]] = std::stoi(cells.at(i)));
      time = cells.back();
    }
    std::vector<TuneAxis> axes;
    for (std::size_t i = 0; i < names.size(); ++i)
      axes.push_back({.name = names[i], .values = {values[i].begin(), values[i].end()}});
    space.emplace(axes);
    for (const auto& [candidate, time] : rows) {
      auto& known = times[space->number_of(candidate)];
      if (time != "failed") known.emplace(static_cast<std::int64_t>(std::stod(time) * 1e6));
    }
  }

  std::optional<SearchSpace> space;
  std::map<std::size_t, std::optional<std::chrono::nanoseconds>> times;
};

class RecordedTrials : public CandidateTrials {
 public:
  explicit RecordedTrials(const RecordedSpace& recorded) : recorded_(recorded) {}

  std::size_t prepare(const std::vector<std::size_t>& candidates) override {
    const std::size_t before = results_.size();
    for (const std::size_t each : candidates) {
      if (recorded_.times.contains(each)) results_.push_back({.candidate = each, .time = recorded_.times.at(each)});
    }
    return results_.size() - before;
  }
  void time_wave() override {}
  [[nodiscard]] std::vector<Result> results() const override { return results_; }
  [[nodiscard]] bool is_out_of_time() const override { return false; }

  [[nodiscard]] double best_seconds() const {
    auto best = std::chrono::nanoseconds::max();
    for (const Result& each : results_) best = std::min(best, each.time.value_or(best));
    return std::chrono::duration<double>(best).count();
  }

 private:
  const RecordedSpace& recorded_;
  std::vector<Result> results_;
};

// The chosen time over the best, as a mean over the seeds: for the search, and for a random sample as large.
std::pair<double, double> mean_losses(const RecordedSpace& recorded) {
  const SearchSpace& space = recorded.space.value();
  RecordedTrials all(recorded);
  explore(space, {.budget = space.size()}, all);
  double searched = 0;
  double sampled = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    RecordedTrials search(recorded);
    require(explore(space, {.budget = kBudget, .seed = seed}, search).tried == kBudget, "it keeps to the budget");
    searched += search.best_seconds();
    RecordedTrials sample(recorded);
    SeededOrder order(space.size(), seed);
    for (std::size_t tried = 0; tried < kBudget;) tried += sample.prepare({order.next()});
    sampled += sample.best_seconds();
  }
  return {searched / kSeeds / all.best_seconds(), sampled / kSeeds / all.best_seconds()};
}

}  // namespace

void search(const Context& /*context*/) {
  const std::string folder = environment_variable("HIPJIT_BENCH_SPACES");
  if (folder.empty()) return note("SKIPPED search: HIPJIT_BENCH_SPACES names no folder of KERNEL-GPU.csv files");
  std::map<std::string, std::vector<double>> by_kernel;
  for (const std::string& name : list_folder(folder)) {
    if (!name.ends_with(".csv")) continue;
    const auto [searched, sampled] = mean_losses(RecordedSpace(join_path(folder, name)));
    note(cat(name, ": the choice takes ", std::to_string(searched), " times the best; a random sample's, ",
             std::to_string(sampled)));
    by_kernel[name.substr(0, name.find('-'))].push_back(searched);
  }
  for (const auto& [kernel, losses] : by_kernel) {
    note(cat(kernel, ", in the mean: ",
             std::to_string(std::reduce(losses.begin(), losses.end()) / static_cast<double>(losses.size()))));
  }
}

}  // namespace hipjit::bench
