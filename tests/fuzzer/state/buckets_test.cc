#include "fuzzer/state/buckets.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

TEST(BucketsTest, CountASeedOnceInEach) {
  state::Buckets buckets({});
  EXPECT_THAT(buckets.Count(1, "a"), testing::FieldsAre(true, true, true));
  EXPECT_THAT(buckets.Count(1, "a"), testing::FieldsAre(false, false, false));
  EXPECT_THAT(buckets.Count(1, "b"), testing::FieldsAre(true, true, false));
  EXPECT_THAT(buckets.Count(2, "b"), testing::FieldsAre(true, false, true));
  EXPECT_EQ(buckets.findings(), 3);
  EXPECT_THAT(buckets.Of(1), testing::ElementsAre("a", "b"));
}

TEST(BucketsTest, WhenFullStillTakeTwiceTheirBestMargin) {
  state::Buckets buckets({.per_bucket = 2});
  buckets.NoteFile("a", 0.5F);
  EXPECT_TRUE(buckets.Admits("a", 0.1F));
  buckets.NoteFile("a", 0.1F);
  EXPECT_FALSE(buckets.Admits("a", 0.9F));
  EXPECT_TRUE(buckets.Admits("a", 1));
  EXPECT_TRUE(buckets.Admits("b", 0.1F));
}

TEST(BucketsTest, PastTheTotalCapTakeOneNanOfEachKind) {
  state::Buckets buckets({.total = 1});
  buckets.NoteFile("a", 0.5F);
  EXPECT_FALSE(buckets.Admits("b", 0.9F));
  EXPECT_TRUE(buckets.Admits("nan", INFINITY));
  buckets.NoteFile("nan", INFINITY);
  EXPECT_FALSE(buckets.Admits("nan", INFINITY));
  EXPECT_TRUE(buckets.Admits("b", 1));
}

}  // namespace
}  // namespace dxp
