#include "harnesses/oracles/oracle.h"

#include "tests/support/files.h"

namespace dxp {
namespace {

using Kind = Verdict::Kind;
using Rows = std::vector<std::vector<float>>;
using testing::ElementsAre;

Matrix Scores(const Rows& rows) {
  Matrix scores(rows.size(), rows[0].size());
  for (size_t row = 0; row < rows.size(); ++row) std::ranges::copy(rows[row], scores[row].begin());
  return scores;
}

Verdict Judge(const OracleSpec& spec, const Rows& rows, const Reference& seed = {0, {0.1F}}) {
  return MakeOracle(spec)->Judge(Scores(rows), seed);
}

auto Is(Kind kind, float margin) {
  return testing::FieldsAre(kind, testing::_, testing::FloatNear(margin, 1e-5F));
}

TEST(TopOne, TakesTheSmallerLeadOfTheBestPair) {
  const Verdict verdict = Judge({}, {{3, 1, 0}, {1, 1.5F, 0}, {0, 0, 1}});
  EXPECT_THAT(verdict, Is(Kind::kDisagreement, 1));
  EXPECT_THAT(verdict.labels, ElementsAre(0, 1, 2));
}

TEST(TopOne, CallsANarrowFlipOrEqualScoresATie) {
  EXPECT_THAT(Judge({}, {{5, 0}, {0, 0.05F}}), Is(Kind::kTie, 0.05F));
  EXPECT_THAT(Judge({.min_margin = 0}, {{1, 1}, {0, 5}}), Is(Kind::kTie, 0));
}

TEST(TopK, LetsClassesTradePlacesWithinTheBest) {
  const OracleSpec two{.name = "topk", .top_k = 2};
  EXPECT_EQ(Judge(two, {{9, 5, 0}, {5, 9, 0}}).kind, Kind::kAgreement);
  EXPECT_EQ(Judge(two, {{9, 5, 0}, {0, 9, 5}}).kind, Kind::kAgreement);
  EXPECT_THAT(Judge(two, {{9, 1, 3}, {0, 9, 5}}), Is(Kind::kDisagreement, 2));
  EXPECT_THAT([&] { Judge(two, {{1, 0}, {0, 1}}); }, Refuses("-top_k=2", "2 classes"));
}

TEST(Regression, BucketsByTheSideOfTheSeedsValue) {
  const OracleSpec spec{.name = "regression", .tolerance = 0.5};
  EXPECT_THAT(Judge(spec, {{0}, {0.5F}}), Is(Kind::kAgreement, 0.5F));
  EXPECT_THAT(Judge(spec, {{0}, {0.2F}, {0.7F}}),
              testing::FieldsAre(Kind::kDisagreement, ElementsAre(0, 1, 1), 0.7F));
}

TEST(Steering, WantsAGapAndBothSides) {
  const OracleSpec spec{.name = "steering"};
  EXPECT_EQ(Judge(spec, {{0.1F}, {0.9F}}).kind, Kind::kAgreement);
  EXPECT_EQ(Judge(spec, {{-0.05F}, {0.1F}}).kind, Kind::kAgreement);
  EXPECT_THAT(Judge(spec, {{-0.05F}, {0.1F}, {0.2F}}), Is(Kind::kDisagreement, 0.25F));
}

TEST(Distance, CosineIgnoresLengthAndRelativeErrorDoesNot) {
  const Rows longer{{1, 0}, {7, 0}};
  EXPECT_THAT(Judge({"cosine"}, longer), Is(Kind::kAgreement, 0));
  EXPECT_THAT(Judge({"relative"}, longer), Is(Kind::kDisagreement, 1.2F));
  EXPECT_THAT(Judge({"cosine"}, {{5, 0}, {3, 4}}), Is(Kind::kDisagreement, 0.4F));
  EXPECT_THAT(Judge({"cosine"}, {{5, 0}, {3, 4}, {6, 8}}).labels, ElementsAre(0, 1, 1));
  for (const char* name : {"cosine", "relative"})
    EXPECT_THAT(Judge({name}, {{0, 0}, {0, 0}}), Is(Kind::kAgreement, 0));
}

TEST(Distance, SlopesMatchFiniteDifferences) {
  for (const char* name : {"cosine", "relative"}) {
    const auto oracle = MakeOracle({.name = name, .tolerance = 1});
    const Matrix scores = Scores({{1, 2, -1}, {0.5F, 1, 2}});
    const Pressure pressure = oracle->Press(scores, {});
    for (size_t i = 0; i < scores.data.size(); ++i) {
      Matrix moved = scores;
      moved.data[i] += 1e-3F;
      EXPECT_NEAR((oracle->Press(moved, {}).nearness - pressure.nearness) / 1e-3,
                  pressure.slopes.data[i], 1e-3)
          << name;
    }
  }
}

TEST(SteadyLabel, MeasuresFromTheSeedsLabel) {
  EXPECT_THAT(Judge({"label"}, {{0, 2}}, {0}), Is(Kind::kDisagreement, 2));
  EXPECT_THAT(Judge({"label"}, {{0, 2}}, {1}), Is(Kind::kAgreement, 0));
}

TEST(EveryOracle, TakesNanAndInfAsFindings) {
  for (const std::string& name : OracleNames()) {
    for (const float bad : {NAN, INFINITY}) {
      EXPECT_THAT(Judge({name}, {{1, 0}, {bad, 0}}),
                  testing::FieldsAre(Kind::kNan, ElementsAre(0, kNoLabel), INFINITY));
    }
  }
}

}  // namespace
}  // namespace dxp
