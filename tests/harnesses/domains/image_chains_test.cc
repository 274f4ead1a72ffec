// No chain of moves, saved and reloaded along the way, leaves an image constraint's rules. The
// rules are written out here as docs/images.md states them, and owe nothing to Region::Contains.
#include <algorithm>
#include <cmath>

#include "corpus/formats/formats.h"
#include "harnesses/harness.h"
#include "mutators/core/moves.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

constexpr int kHeight = 20;
constexpr int kWidth = 26;

struct Pixel {
  int row;
  int column;
  float before;
  float after;
};

struct Mutant {
  Input input;
  std::vector<Pixel> pixels;  // One for each value.
};

Mutant Compare(const Input& input, const Values& root) {
  Mutant mutant{input};
  const int depth = root.size() / (kHeight * kWidth);
  for (int i = 0; i < std::ssize(root); ++i) {
    mutant.pixels.push_back({i / depth / kWidth, i / depth % kWidth, root[i], input.values[i]});
  }
  return mutant;
}

bool ObeysLinf(const Mutant& mutant, int bound) {
  return std::ranges::all_of(mutant.pixels,
                             [&](Pixel one) { return std::abs(one.after - one.before) <= bound; });
}

bool ObeysLight(const Mutant& mutant, int bound) {
  for (int offset = -bound; offset <= bound; ++offset) {
    const auto fits = [&](Pixel one) {
      return one.after == std::clamp(one.before + offset, 0.0F, 255.0F);
    };
    if (std::ranges::all_of(mutant.pixels, fits)) return true;
  }
  return false;
}

bool ChangesOnlySquares(const Mutant& mutant, int side, size_t most) {
  const std::vector<int>& corners = mutant.input.origin.rule.parameters;
  return corners.size() <= 2 * most && std::ranges::all_of(mutant.pixels, [&](Pixel one) {
           for (size_t i = 0; i < corners.size(); i += 2) {
             const int down = one.row - corners[i];
             const int right = one.column - corners[i + 1];
             if (std::min(down, right) >= 0 && std::max(down, right) < side) return true;
           }
           return one.after == one.before;
         });
}

bool ObeysOcclusion(const Mutant& mutant, int side) { return ChangesOnlySquares(mutant, side, 1); }

bool ObeysBlackout(const Mutant& mutant, int side) {
  return ChangesOnlySquares(mutant, side, 3) &&
         std::ranges::all_of(mutant.pixels, [](Pixel one) { return one.after <= one.before; });
}

// Each value comes from the root's values nearby, under the most that light and weather may do.
bool ObeysNatural(const Mutant& mutant, int percent) {
  const float strength = percent / 100.0F;
  const float corner = std::hypot(kHeight, kWidth) / 2;
  const float motion = strength * ((0.06F * kWidth) + (corner * (0.175F + 0.1F)));
  const int reach = static_cast<int>(std::ceil(motion)) + 1;  // One more for the blur.
  const int depth = mutant.pixels.size() / (kHeight * kWidth);
  float mean = 0;
  for (const Pixel& one : mutant.pixels) mean += one.before / mutant.pixels.size();
  return std::ranges::all_of(mutant.pixels, [&](const Pixel& one) {
    float low = 255;
    float high = 0;
    for (int y = std::max(0, one.row - reach); y <= std::min(kHeight - 1, one.row + reach); ++y) {
      for (int x = std::max(0, one.column - reach); x < kWidth && x <= one.column + reach; ++x) {
        const int channel = (&one - mutant.pixels.data()) % depth;
        const float value = mutant.pixels[(((y * kWidth) + x) * depth) + channel].before;
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
    low *= 1 - (0.35F * strength);
    low -= 0.25F * strength * std::max(0.0F, low - 220);
    high += 0.25F * strength * std::max(0.0F, 220 - high);
    const auto slack = [&](float value) {
      return (strength * ((0.2F * std::abs(value - mean)) + 20 + 12)) + 0.5F;
    };
    return one.after >= low - slack(low) && one.after <= high + slack(high);
  });
}

struct Case {
  const char* constraint;
  int bound;
  bool (*obeys)(const Mutant& mutant, int bound);
};

void PrintTo(const Case& one, std::ostream* out) { *out << one.constraint; }

// Smooth, with both black and white, where clipping matters.
RootPtr Waves(const Space& space, Rng& rng) {
  const float phase = rng.Uniform(0, 6);
  Values values;
  for (int64_t i = 0; i < space.size(); ++i) {
    const int64_t row = i / space.shape[2] / kWidth;
    const int64_t column = i / space.shape[2] % kWidth;
    const float wave = std::sin(phase + (0.1F * row) + (0.15F * column) + (i % space.shape[2]));
    values.push_back(std::round(std::clamp(128 + (140 * wave), 0.0F, 255.0F)));
  }
  return MakeRoot(std::move(values), "waves.png");
}

// `pull` stays the same along a chain, as a model's gradient would, so any drift adds up.
void Move(const Region& region, const Values& pull, Rng& rng, Point& point) {
  const Box& box = region.box();
  switch (rng.Below(6)) {
    case 0:
      return Jitter(box, rng.Uniform(0, 3), rng, point);
    case 1:
      return Patch(box, rng.Uniform(), rng.Uniform(0, 3), rng, point);
    case 2:
      return Shift(box, region.PullBack(point, pull), rng.Uniform(0, 1e4F), point);
    case 3:
      point = Between(box, box.rest, point, rng.Uniform(0.5F, 1));
      return;
    default:
      return Step(box, region.PullBack(point, pull), rng.Uniform(0, 2), point);
  }
}

Input Reload(const Input& input, const Space& space) {
  const Decoded decoded = Decode(Encode(input, space), "entry.png");
  return {decoded.blocks.at(0).array.values, decoded.origin.value()};
}

Harness HarnessWith(const char* constraint, const Space& space, int bound) {
  Harness harness{space};
  harness.constraints.push_back(MakeConstraint(constraint, space, bound));
  return harness;
}

class ImageChains : public testing::TestWithParam<Case> {};

TEST_P(ImageChains, StayInsideTheRulesAcrossSavingAndReloading) {
  const auto [constraint, bound, obeys] = GetParam();
  int beyond_half = 0;
  for (int chain = 0; chain < 12; ++chain) {
    SCOPED_TRACE(chain);
    Rng rng(chain);
    const Space space{InputKind::kImage, {kHeight, kWidth, chain % 2 == 0 ? 1 : 3}};
    const Harness harness = HarnessWith(constraint, space, bound);
    const Harness tighter = HarnessWith(constraint, space, bound / 2);
    const RootPtr root = Waves(space, rng);
    Values pull(space.size());
    for (float& slope : pull) slope = rng.Uniform(-1, 1) + (chain % 3) - 1;
    auto region = harness.constraints[0]->Open(root, harness.constraints[0]->Place(*root, {}, rng));
    Point point = region->box().rest;
    Input input;
    region->Render(point, input.values);
    ASSERT_EQ(input.values, root->values);
    for (int generation = 0; generation < 20; ++generation) {
      for (size_t moves = 1 + rng.Below(3); moves > 0; --moves) Move(*region, pull, rng, point);
      region->Render(point, input.values);
      input.origin = region->OriginAt(point);
      const Input loaded = Reload(input, space);
      ASSERT_EQ(loaded.values, input.values);
      ASSERT_EQ(loaded.origin.root->values, root->values);
      const Mutant mutant = Compare(loaded, root->values);
      ASSERT_TRUE(obeys(mutant, bound));
      if (!obeys(mutant, bound / 2)) {
        ++beyond_half;
        ASSERT_EQ(tighter.RegionOf(loaded), nullptr);
      }
      region = harness.RegionOf(loaded);
      ASSERT_NE(region, nullptr);
      point = region->Locate(loaded.values);
      region->Render(point, input.values);
      ASSERT_THAT(input.values, testing::Pointwise(testing::FloatNear(1), loaded.values));
    }
  }
  // The chains use their budget, and the rules above can tell.
  EXPECT_GT(beyond_half, 10);
}

TEST_P(ImageChains, DoNotGoOnFromAFileThatWasEdited) {
  Rng rng(1);
  const Space space{InputKind::kImage, {kHeight, kWidth, 3}};
  const Harness harness = HarnessWith(GetParam().constraint, space, GetParam().bound);
  const RootPtr root = Waves(space, rng);
  const Constraint& constraint = *harness.constraints[0];
  Input input{root->values, constraint.Open(root, constraint.Place(*root, {}, rng))->origin()};
  ASSERT_NE(harness.RegionOf(input), nullptr);
  for (float& value : input.values) value = 255 - value;
  EXPECT_EQ(harness.RegionOf(input), nullptr);
}

INSTANTIATE_TEST_SUITE_P(, ImageChains,
                         testing::Values(Case{"linf", 9, ObeysLinf}, Case{"light", 40, ObeysLight},
                                         Case{"occl", 6, ObeysOcclusion},
                                         Case{"blackout", 4, ObeysBlackout},
                                         Case{"natural", 40, ObeysNatural}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dxp
