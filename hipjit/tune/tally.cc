#include "hipjit/tune/tally.h"

namespace hipjit {

void Tally::count(std::size_t TuneProgress::* field) {
  const Lock lock(mutex_);
  ++(progress_.*field);
  if (options_.on_progress) options_.on_progress(progress_);
}

void Tally::rule_out(const std::string& candidate, const std::string& reason) {
  log_.write(LogLevel::kDebug, cat("tuning ", quote(id_), ": ", candidate, " is ruled out: ", reason));
  Lock lock(mutex_);
  if (++reasons_.try_emplace(reason, Reason{.first = candidate}).first->second.count == 1)
    reasons_in_order_.push_back(reason);
  lock.unlock();
  count(&TuneProgress::ruled_out);
}

TuneProgress Tally::progress() const {
  const Lock lock(mutex_);
  return progress_;
}

void Tally::throw_all_ruled_out() const {
  constexpr std::size_t kMostShown = 20;
  const Lock lock(mutex_);
  std::string message =
      cat("cannot tune ", quote(id_), ": all ", progress_.ruled_out, " candidates that were tried are ruled out");
  for (std::size_t i = 0; i < std::min(reasons_in_order_.size(), kMostShown); ++i) {
    const auto& [first, count] = reasons_.at(reasons_in_order_[i]);
    message += cat("\n  ", first, count > 1 ? cat(" and ", count - 1, " more") : "", ": ", reasons_in_order_[i]);
  }
  if (reasons_.size() > kMostShown) message += cat("\n  and ", reasons_.size() - kMostShown, " more reasons");
  throw_invalid(message);
}

}  // namespace hipjit
