#include "hipjit/tune/speed_model.h"

#include <algorithm>
#include <cmath>

namespace hipjit {
namespace {

// How much of their likeness two candidates lose by differing in an axis, and by being at its two ends. The search
// does about as well with anything from half to twice these.
constexpr double kLossForDiffering = 0.2;
constexpr double kLossForDistance = 0.15;
constexpr double kNoiseVariance = 0.01;
// Kernels have narrow optima, so the bound is a wide one.
constexpr double kStandardDeviations = 4;

}  // namespace

SpeedModel::SpeedModel(const SearchSpace::Point& extents, std::vector<SearchSpace::Point> points)
    : points_(std::move(points)), means_(points_.size(), 0), variances_(points_.size(), 1) {
  for (const std::size_t extent : extents) {
    std::vector<double>& by_distance = likeness_by_distance_.emplace_back(extent, 1);
    for (std::size_t distance = 1; distance < extent; ++distance) {
      const double fraction = static_cast<double>(distance) / static_cast<double>(extent - 1);
      by_distance[distance] = std::exp(-kLossForDiffering - kLossForDistance * fraction);
    }
  }
}

double SpeedModel::likeness(std::size_t a, std::size_t b) const {
  double product = 1;
  for (std::size_t axis = 0; axis < likeness_by_distance_.size(); ++axis) {
    const auto [low, high] = std::minmax(points_[a][axis], points_[b][axis]);
    product *= likeness_by_distance_[axis][high - low];
  }
  return product;
}

void SpeedModel::observe(std::size_t point, double speed) {
  std::vector<double> column(points_.size());
  for (std::size_t i = 0; i < column.size(); ++i) column[i] = likeness(i, point);
  for (const std::vector<double>& earlier : factors_) {
    const double weight = earlier[point];
    for (std::size_t i = 0; i < column.size(); ++i) column[i] -= earlier[i] * weight;
  }
  const double deviation = std::sqrt(variances_[point] + kNoiseVariance);
  const double surprise = (speed - means_[point]) / deviation;
  for (std::size_t i = 0; i < column.size(); ++i) {
    column[i] /= deviation;
    means_[i] += column[i] * surprise;
    variances_[i] = std::max(variances_[i] - column[i] * column[i], 0.0);
  }
  factors_.push_back(std::move(column));
}

double SpeedModel::upper_bound(std::size_t point) const {
  return means_[point] + kStandardDeviations * std::sqrt(variances_[point]);
}

}  // namespace hipjit
