#include "hipjit/tune/space.h"

#include <map>
#include <set>

#include "hipjit/base/access.h"
#include "hipjit/base/tokens.h"

namespace hipjit {
namespace {

constexpr std::size_t kMostAxes = 256;

}  // namespace

SearchSpace::SearchSpace(const std::vector<TuneAxis>& axes) : axes_(axes) {
  if (axes.empty()) throw_invalid("the space to tune in is empty: it has no axis");
  check_limit("the number of axes in a space", axes.size(), kMostAxes);
  std::set<std::string_view> names;
  for (const auto& [name, values] : axes) {
    if (name.empty() || !is_identifier(name) || !std::ranges::all_of(name, is_word_character)) {
      throw_invalid(cat("the axis ", quote(name), " must be named as a macro would be"));
    }
    if (!names.insert(name).second) throw_invalid(cat("the space has the axis ", quote(name), " twice"));
    if (values.empty()) throw_invalid(cat("the space to tune in is empty: the axis ", quote(name), " has no value"));
    if (__builtin_mul_overflow(size_, values.size(), &size_)) size_ = SIZE_MAX;
  }
  check_limit("the number of candidates in a space", size_, kMostCandidates);
  for (auto& [name, values] : axes_) {
    std::ranges::sort(values);
    if (std::ranges::adjacent_find(values) != values.end())
      throw_invalid(cat("the axis ", quote(name), " has a value twice"));
  }
}

Strings SearchSpace::names() const {
  Strings names;
  for (const TuneAxis& axis : axes_) names.push_back(axis.name);
  return names;
}

Digest SearchSpace::digest() const {
  std::map<std::string_view, std::set<int>> sorted;
  for (const auto& [name, values] : axes_) sorted[name].insert(values.begin(), values.end());
  Hasher hasher;
  for (const auto& [name, values] : sorted) {
    hasher.add(name).add(values.size());
    for (const int value : values) hasher.add(static_cast<std::uint64_t>(value));
  }
  return hasher.finish();
}

std::vector<int> SearchSpace::values_of(std::size_t candidate) const {
  std::vector<int> values;
  for (const std::size_t place : point_of(candidate)) values.push_back(axes_[values.size()].values[place]);
  return values;
}

std::size_t SearchSpace::number_of(const std::map<std::string, int>& candidate) const {
  const Strings known = names();
  for (const auto& [name, value] : candidate) {
    if (!is_among(name, known))
      throw_invalid(cat("start has the axis ", quote(name), ", but the space has ", join(known, ", ")));
  }
  Point point;
  for (const auto& [name, values] : axes_) {
    if (!candidate.contains(name)) throw_invalid(cat("start has no value for the axis ", quote(name)));
    const auto found = std::ranges::find(values, candidate.at(name));
    if (found == values.end())
      throw_invalid(cat("start has ", name, "=", candidate.at(name), ", which is not in the space"));
    point.push_back(static_cast<std::size_t>(found - values.begin()));
  }
  return number_at(point);
}

SearchSpace::Point SearchSpace::point_of(std::size_t candidate) const {
  Point point;
  for (const TuneAxis& axis : axes_) {
    point.push_back(candidate % axis.values.size());
    candidate /= axis.values.size();
  }
  return point;
}

std::size_t SearchSpace::number_at(const Point& point) const {
  std::size_t number = 0;
  for (std::size_t axis = axes_.size(); axis-- > 0;) number = number * axes_[axis].values.size() + point[axis];
  return number;
}

SearchSpace::Point SearchSpace::extents() const {
  Point sizes;
  for (const TuneAxis& axis : axes_) sizes.push_back(axis.values.size());
  return sizes;
}

Choice SearchSpace::choice_of(const Strings& names, const std::vector<int>& values) const {
  std::vector<std::pair<std::string, int>> settings;
  for (const TuneAxis& axis : axes_) {
    settings.emplace_back(axis.name,
                          values.at(static_cast<std::size_t>(std::ranges::find(names, axis.name) - names.begin())));
  }
  return detail::Access::make<Choice>(std::move(settings));
}

// One step of a Fisher-Yates shuffle.
std::size_t SeededOrder::next() {
  const auto at = [this](std::size_t place) { return moved_.contains(place) ? moved_[place] : place; };
  const std::size_t place = random_() % left_;
  const std::size_t drawn = at(place);
  moved_[place] = at(--left_);
  moved_.erase(left_);
  return drawn;
}

}  // namespace hipjit
