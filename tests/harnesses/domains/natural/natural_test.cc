#include <cmath>
#include <numbers>

#include "harnesses/domains/conditions.h"
#include "harnesses/domains/constraint.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::FloatNear;
using testing::Pointwise;

auto Near(const Values& expected) { return Pointwise(FloatNear(0.01F), expected); }

Values With(Effect effect, float amount, const Values& root, const Shape& shape) {
  Amounts amounts{};
  amounts[effect] = amount;
  return Conditions(root, shape, 1).Apply(amounts);
}

TEST(Warp, ShiftsTurnsAndScales) {
  EXPECT_THAT(Warp({10, 20, 40}, {1, 3, 1}, {.right = 0.5F}), Near({10, 15, 30}));
  EXPECT_THAT(Warp({1, 2, 3, 4, 5, 6}, {2, 1, 3}, {.down = -1}), Near({4, 5, 6, 4, 5, 6}));
  EXPECT_THAT(Warp({1, 2, 3, 4}, {2, 2, 1}, {.clockwise = std::numbers::pi_v<float> / 2}),
              Near({3, 1, 4, 2}));
  EXPECT_THAT(Warp({10, 20, 40}, {1, 3, 1}, {.scale = 2}), Near({15, 20, 30}));
}

TEST(Blur, SpreadsADotByTheVarianceAskedFor) {
  for (const float variance : {0.01F, 0.5F, 0.7F, 9.0F}) {
    Values dot(41 * 41);
    dot[(20 * 41) + 20] = 1;
    Blur({41, 41, 1}, variance, dot);
    float sum = 0;
    float across = 0;
    float down = 0;
    for (int i = 0; i < 41 * 41; ++i) {
      const int row = i / 41;
      sum += dot[i];
      across += dot[i] * std::pow((i % 41) - 20, 2);
      down += dot[i] * std::pow(row - 20, 2);
    }
    EXPECT_NEAR(sum, 1, 1e-3);
    EXPECT_NEAR(across, variance, variance / 100);
    EXPECT_NEAR(down, variance, variance / 100);
  }
}

TEST(Conditions, HaveTheDocumentedLimits) {
  EXPECT_THAT(With(kBrightness, -1, {10, 150}, {1, 2, 1}), Near({0, 130}));
  EXPECT_THAT(With(kContrast, 1, {50, 150}, {1, 2, 1}), Near({40, 160}));
  EXPECT_THAT(With(kFog, 1, {20, 20}, {2, 1, 1}), Near({70, 57.5}));
  const Values grey(50 * 50, 100);
  const auto [darkest, lightest] = std::ranges::minmax(With(kShadow, 1, grey, {50, 50, 1}));
  EXPECT_THAT((Values{darkest, lightest}), Near({65, 100}));
  const auto [least, most] = std::ranges::minmax(With(kNoise, 1, grey, {50, 50, 1}));
  EXPECT_THAT((Values{least, most}), Pointwise(FloatNear(0.5F), Values{88.5, 111.5}));
}

class Natural : public testing::Test {
 protected:
  Space space{InputKind::kImage, {1, 2, 1}};
  RootPtr root = MakeRoot({50, 150}, "seed");
  std::unique_ptr<Constraint> constraint = MakeConstraint("natural", space, 50);
};

TEST_F(Natural, PullsAGradientBackToItsEffects) {
  const auto region = constraint->Open(root, std::vector<int>(1 + kEffects));
  // One percent is 0.2 levels of brightness, and moves a value by 0.2% of its way from the mean.
  for (const float percent : {0.0F, 50.0F}) {
    Point point = region->box().rest;
    point[kBrightness] = percent;
    const Point slopes = region->PullBack(point, Values{1, 3});
    EXPECT_NEAR(slopes[kBrightness], 0.8, 1e-3);
    EXPECT_NEAR(slopes[kContrast], -0.1 + 0.3, 1e-3);
  }
}

TEST_F(Natural, OpensNoParametersThatAreOutOfBoundsOrMiscounted) {
  const auto opens = [&](Effect effect, int ticks) {
    std::vector<int> parameters(1 + kEffects);
    parameters[1 + effect] = ticks;
    return constraint->Open(root, parameters) != nullptr;
  };
  EXPECT_TRUE(opens(kRotation, -5000));
  EXPECT_FALSE(opens(kRotation, -5001));
  EXPECT_FALSE(opens(kFog, 5001));
  EXPECT_FALSE(opens(kBlur, -1));
  EXPECT_EQ(constraint->Open(root, {}), nullptr);
}

TEST_F(Natural, RefusesTensorsAndABoundThatRuinsAnImage) {
  EXPECT_THAT([&] { MakeConstraint("natural", space, 251); }, Refuses("-natural=251", "250"));
  space.kind = InputKind::kTensor;
  EXPECT_THAT([&] { MakeConstraint("natural", space, {}); }, Refuses("is for images"));
}

}  // namespace
}  // namespace dxp
