#include "fuzzer/engine/accuracy.h"

namespace dxp {
namespace {

// Row t, column a counts the seeds of class t that get the answer a.
bool Guesses(const std::vector<std::vector<int>>& confusion) {
  std::vector<engine::Answered> seeds;
  for (int truth = 0; truth < std::ssize(confusion); ++truth) {
    for (int answer = 0; answer < std::ssize(confusion[truth]); ++answer)
      seeds.insert(seeds.end(), confusion[truth][answer], {truth, answer});
  }
  return engine::AtChance(seeds);
}

TEST(Accuracy, CoinsConstantsAndSwappedClassesAreAtChance) {
  EXPECT_TRUE(Guesses({{26, 24}, {23, 27}}));
  EXPECT_TRUE(Guesses({{228, 0}, {72, 0}}));
  EXPECT_TRUE(Guesses({{1, 9}, {10, 0}}));
  EXPECT_TRUE(Guesses({{5200, 4800}, {4800, 5200}}));
}

TEST(Accuracy, AWeakModelIsNot) {
  EXPECT_FALSE(Guesses({{30, 20}, {20, 30}}));
  EXPECT_FALSE(Guesses({{5700, 4300}, {4300, 5700}}));
  // It is right less often than one that always gives the first class.
  EXPECT_FALSE(Guesses({{665, 285}, {15, 35}}));
}

TEST(Accuracy, FewSeedsOutsideOneClassProveNothing) {
  EXPECT_FALSE(Guesses({{0, 100}}));
  EXPECT_FALSE(Guesses({{0, 3}, {3, 0}}));
  EXPECT_FALSE(Guesses({{70, 29}, {1, 0}}));
  EXPECT_FALSE(Guesses({{96, 0}, {4, 0}}));
}

TEST(Accuracy, FailingOnManyRareClassesIsNotChance) {
  std::vector<std::vector<int>> confusion{{95, 5}, {5, 95}};
  confusion.insert(confusion.end(), 30, {1});
  EXPECT_FALSE(Guesses(confusion));
}

}  // namespace
}  // namespace dxp
