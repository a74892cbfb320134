// tuned: the stored tuning choices.
#include <iomanip>
#include <sstream>

#include "hipjit/admin/inspection.h"
#include "hipjit/admin/maintenance.h"
#include "hipjit/artifact/choice.h"
#include "tools/command/commands.h"
#include "tools/command/output.h"

namespace hipjit::command {
namespace {

Json candidate_json(const StoredChoice& choice, const TimedCandidate& candidate) {
  Json values = Json::object();
  for (std::size_t i = 0; i < choice.axes.size(); ++i) values[choice.axes[i]] = candidate.values[i];
  return {{"values", values}, {"seconds", static_cast<double>(candidate.nanoseconds) / 1e9}};
}

std::string microseconds_of(const TimedCandidate& candidate) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << static_cast<double>(candidate.nanoseconds) / 1e3 << " us";
  return text.str();
}

}  // namespace

ExitStatus tuned(const Arguments& arguments) {
  std::vector<std::pair<StoredChoice, EntryPtr>> found;
  for (const EntryPtr& entry : inspection::choices(maintenance::jit_for_queries(), arguments.pack)) {
    found.emplace_back(choice_in(*entry), entry);
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return std::tie(each.first.id, each.first.device); });
  Json choices = Json::array();
  std::vector<Row> rows{{"KEY", "ID", "SOURCE", "DEVICE", "TIME", "RUNNER-UP", "SLOWEST", "CHOICE"}};
  for (const auto& [choice, entry] : found) {
    choices.push_back({{"key", entry->key.hex()},
                       {"id", choice.id},
                       {"source", entry->source_name},
                       {"device", choice.device},
                       {"target", entry->target},
                       {"best", candidate_json(choice, choice.best)},
                       {"runner_up", choice.runner_up ? candidate_json(choice, *choice.runner_up) : Json()},
                       {"slowest", candidate_json(choice, choice.slowest)},
                       {"candidates", choice.candidates},
                       {"timed", choice.timed},
                       {"ruled_out", choice.ruled_out},
                       {"checked", choice.method ? Json(choice.method->was_checked) : Json()}});
    rows.push_back({entry->key.hex().substr(0, 12), choice.id, entry->source_name, choice.device,
                    microseconds_of(choice.best), choice.runner_up ? microseconds_of(*choice.runner_up) : "-",
                    microseconds_of(choice.slowest), describe_candidate(choice.axes, choice.best.values)});
  }
  arguments.json ? print_json(choices) : print_table(rows);
  return kDone;
}

}  // namespace hipjit::command
