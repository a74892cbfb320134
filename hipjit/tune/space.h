#pragma once

#include <random>
#include <unordered_map>

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/tune.h"

namespace hipjit {

// Every combination of the axes' values. Each has a number below size().
class SearchSpace {
 public:
  static constexpr std::uint64_t kMostCandidates = 1'000'000;

  // Throws kInvalidArgument or LimitError.
  explicit SearchSpace(const std::vector<TuneAxis>& axes);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Strings names() const;
  // The same in whatever order the axes and their values were written.
  [[nodiscard]] Digest digest() const;
  [[nodiscard]] std::vector<int> values_of(std::size_t candidate) const;
  // Throws kInvalidArgument unless it has one of each axis's values, and no more.
  [[nodiscard]] std::size_t number_of(const std::map<std::string, int>& candidate) const;
  // For each axis, the place of the candidate's value among that axis's, from the smallest.
  using Point = std::vector<std::size_t>;
  [[nodiscard]] Point point_of(std::size_t candidate) const;
  [[nodiscard]] std::size_t number_at(const Point& point) const;
  // How many values each axis has.
  [[nodiscard]] Point extents() const;
  // `names` are this space's, in any order.
  [[nodiscard]] Choice choice_of(const Strings& names, const std::vector<int>& values) const;

 private:
  std::vector<TuneAxis> axes_;  // with their values sorted
  std::size_t size_ = 1;
};

// Deals out the numbers below a size, each once, in an order that depends on the seed alone. std::shuffle's would
// depend on the standard library too.
class SeededOrder {
 public:
  SeededOrder(std::size_t size, std::uint64_t seed) : left_(size), random_(seed) {}

  [[nodiscard]] std::size_t left() const { return left_; }
  std::size_t next();

 private:
  std::size_t left_;
  std::mt19937_64 random_;
  std::unordered_map<std::size_t, std::size_t> moved_;  // the places that no longer hold their own number
};

}  // namespace hipjit
