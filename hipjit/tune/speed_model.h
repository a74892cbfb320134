#pragma once

#include <vector>

#include "hipjit/tune/space.h"

namespace hipjit {

// Predicts how fast candidates are from the speeds of others. It is a Gaussian process, in which two candidates are the
// more alike the fewer axes they differ in, and the nearer their values are there.
class SpeedModel {
 public:
  // It knows only of these points, each by its place in the list.
  SpeedModel(const SearchSpace::Point& extents, std::vector<SearchSpace::Point> points);

  // Speeds are scaled to a mean of 0 and a variance of 1.
  void observe(std::size_t point, double speed);
  // For a point that is about to be timed: it and its neighbours become less uncertain, and no prediction changes.
  void expect(std::size_t point) { observe(point, means_[point]); }
  // How fast it may be at best, which is high both near fast points and far from all.
  [[nodiscard]] double upper_bound(std::size_t point) const;

 private:
  [[nodiscard]] double likeness(std::size_t a, std::size_t b) const;

  const std::vector<SearchSpace::Point> points_;
  std::vector<std::vector<double>> likeness_by_distance_;  // for each axis
  std::vector<double> means_;
  std::vector<double> variances_;
  std::vector<std::vector<double>> factors_;  // the Cholesky factor's column for each observation, over all points
};

}  // namespace hipjit
