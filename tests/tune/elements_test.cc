#include "hipjit/tune/elements.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

namespace hipjit::test {
namespace {

std::vector<int> after_nudge(std::vector<int> words) {
  const std::string bytes =
      nudged(ElementType::kInteger, {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int)});
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

// A kernel that follows such links would never end if they led in a circle.
TEST(NudgedIntegers, LeaveEveryChainOfIndicesAnEnd) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int turn = 0; turn < 2000; ++turn) {
    const int count = 3 + static_cast<int>(random() % 40);
    const int words_in_node = 1 + turn % 4;
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    // A chain ends at a node that is its own parent, at -1, or at the count.
    const auto end_for = [&](int node) { return turn % 3 == 0 ? node : turn % 3 == 1 ? -1 : count; };
    std::vector<int> words(static_cast<std::size_t>(count) * words_in_node);
    for (int i = 0; i < count; ++i) {
      const bool is_last = i == 0 || random() % 8 == 0;
      const int parent = is_last ? end_for(order[i]) : order[random() % 2 == 0 ? i - 1 : random() % i];
      words[static_cast<std::size_t>(order[i]) * words_in_node] = parent;
    }
    const std::vector<int> changed = after_nudge(words);
    const auto parent_of = [&](int node) { return changed.at(static_cast<std::size_t>(node) * words_in_node); };
    for (int first = 0; first < count; ++first) {
      int steps = 0;
      for (int node = first; parent_of(node) != end_for(node); node = parent_of(node))
        ASSERT_LT(steps++, count) << "in turn " << turn;
    }
  }
}

TEST(NudgedIntegers, DifferWhereNoneLeadsToThem) {
  EXPECT_EQ(after_nudge({42}), std::vector{0});
  EXPECT_EQ(after_nudge({1, 0}), std::vector(2, 0));
  EXPECT_EQ(after_nudge({0, 1, 2, 3}), std::vector(4, 0));
  EXPECT_EQ(after_nudge({500, -1, 70000, -9}), (std::vector{500, -1, 0, 0}));
  EXPECT_EQ(after_nudge(std::vector(100, 7)).back(), 0);
}

}  // namespace
}  // namespace hipjit::test
