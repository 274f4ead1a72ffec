#include "corpus/corpus.h"

#include "corpus/base/hash.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

class CorpusTest : public testing::Test {
 protected:
  Corpus Open(CorpusLimits limits) {
    Corpus corpus({.shape = {1, 2, 1}}, limits, Store(folder_.path()));
    corpus.seeds().push_back({root_});
    return corpus;
  }

  InputPtr Mutant(float value) const {
    return std::make_shared<Input>(Input{{value, 0}, {root_, {"linf"}}});
  }

  const TemporaryFolder folder_;
  const RootPtr root_ = MakeRoot({0, 0}, "seed");
};

TEST_F(CorpusTest, NamesAFileByItsHash) {
  ASSERT_TRUE(Open({}).Keep(0, Mutant(1), 1));
  const Path file = ListFiles(folder_.path()).at(0);
  EXPECT_EQ(file.filename(), Hex(Hash(ReadFile(file))) + ".png");
}

TEST_F(CorpusTest, WhenFullReplacesOnlyAWeakerEntry) {
  Corpus corpus = Open({.entries_per_seed = 2});
  ASSERT_TRUE(corpus.Keep(0, Mutant(1), 5) && corpus.Keep(0, Mutant(2), 2));
  const Path weakest = corpus.seeds()[0].entries[1].file;
  EXPECT_FALSE(corpus.Keep(0, Mutant(3), 2));
  EXPECT_TRUE(corpus.Keep(0, Mutant(4), 3));
  EXPECT_THAT(ListFiles(folder_.path()),
              testing::AllOf(testing::SizeIs(2), testing::Not(testing::Contains(weakest))));
}

TEST_F(CorpusTest, StaysWithinItsBytes) {
  Corpus corpus = Open({.bytes = 1000});
  for (int i = 1; i < 12; ++i) corpus.Keep(0, Mutant(i), i);
  size_t bytes = 0;
  for (const Path& file : ListFiles(folder_.path())) bytes += std::filesystem::file_size(file);
  EXPECT_EQ(bytes, corpus.bytes());
  EXPECT_THAT(bytes, testing::AllOf(testing::Gt(500), testing::Le(1000)));
}

TEST_F(CorpusTest, NeverRetiresAFileOfTheUsers) {
  WriteFile(folder_ / "mine.png", "mine");
  Corpus corpus = Open({.entries_per_seed = 1});
  corpus.Adopt(0, {Mutant(1), folder_ / "mine.png", 4, 0});
  EXPECT_FALSE(corpus.Keep(0, Mutant(2), 100));
  EXPECT_EQ(ReadFile(folder_ / "mine.png"), "mine");
}

TEST_F(CorpusTest, PicksSeedsNearTheBoundaryMoreOften) {
  Corpus corpus = Open({});
  corpus.seeds().push_back({.root = root_, .distance = 10});
  Rng rng(1);
  size_t far = 0;
  for (int i = 0; i < 1000; ++i) far += corpus.Pick(rng).seed;
  EXPECT_THAT(far, testing::AllOf(testing::Gt(50), testing::Lt(250)));
}

}  // namespace
}  // namespace dxp
