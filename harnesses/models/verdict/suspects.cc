#include "harnesses/models/verdict/suspects.h"

#include <ATen/ATen.h>

#include "harnesses/models/graph/device.h"

namespace dxp::verdict {
namespace {

using at::Tensor;
using Way = Climb::Way;

constexpr double kFactor = 8;

// Undefined if the site passes, or if the values are no valid indices or sizes.
Tensor ExcessAt(Walk& walk, const Site& site) try {
  if (walk.Agreement(site)) return {};
  const Tensor excess = walk.Compare(site).Excess();
  return Largest(excess) > 1 ? excess : Tensor();
} catch (const std::exception&) {
  return {};
}

// Raises the idle neurons too.
Tensor Stretched(const Tensor& values, Way way) {
  if (way == Way::kShrink) return values / kFactor;
  return (values.abs() + Largest(values)) * (way == Way::kUp ? kFactor : -kFactor) / 2;
}

// By bisection, for all neurons at once.
Tensor FindLimits(const Sites& sites, const Site& site, const Tensor& seed) {
  constexpr int kHalvings = 8;
  const ProbedLayer* source = site.sources.back();
  const Tensor& sample = sites.subjects.twin.Sample(source->end.twin);
  const auto wrong_at = [&](const Tensor& levels) {
    Walk walk(sites, seed, [&](const Tensor& values, const ProbedLayer* layer) {
      return layer == source
                 ? levels.expand_as(source->end.ByChannel(values)).reshape(values.sizes())
                 : values;
    });
    const Tensor excess = ExcessAt(walk, site);
    const Tensor wrong = excess.defined() ? site.WrongNeurons(excess) : Tensor();
    return wrong.defined() ? wrong.view(levels.sizes()) : at::zeros_like(levels, at::kBool);
  };
  Tensor high = at::full({1, source->end.channels, 1}, kFactor * Largest(sample),
                         sample.options().dtype(at::kFloat));
  const Tensor fails = wrong_at(high);
  if (!fails.any().item<bool>()) return {};
  Tensor low = high / (kFactor * 64);
  for (int i = 0; i < kHalvings; ++i) {
    const Tensor middle = (low * high).sqrt();
    const Tensor wrong = wrong_at(middle);
    high = at::where(wrong, middle, high);
    low = at::where(wrong, low, middle);
  }
  return at::where(fails, high, INFINITY);
}

std::vector<Climb> ClimbsOneWay(Sites& sites, const Tensor& seed, Way way) {
  std::vector<Climb> climbs;
  Walk walk(sites, seed,
            [&](const Tensor& values, const ProbedLayer*) { return Stretched(values, way); });
  walk.OverAll(sites, [&](size_t place) {
    Site& site = sites.all[place];
    if (site.layer != nullptr) {
      // An overflow within a layer needs only large values.
      constexpr float kLargestHalf = 65504;
      const bool overflows = sites.subjects.twin.MakerOf(site.link.twin)->precision == at::kHalf &&
                             site.size * kFactor > kLargestHalf;
      if (way == Way::kUp ? overflows || site.layer->fault : way == Way::kDown && overflows)
        climbs.push_back({place, way, true});
    } else if (!site.twin_nodes.empty() || !site.reference_nodes.empty()) {
      const bool suspect = ExcessAt(walk, site).defined();
      if (suspect || way == Way::kUp) climbs.push_back({place, way, suspect});
      if (suspect && way == Way::kUp && !site.sources.empty())
        site.limits = FindLimits(sites, site, seed);
    }
  });
  return climbs;
}

}  // namespace

std::vector<Climb> FindClimbs(Sites& sites, const Tensor& seed) {
  constexpr std::array kWays = {Way::kUp, Way::kDown, Way::kShrink};
  std::array<std::vector<Climb>, kWays.size()> by_way;
  InParallel(kWays.size(),
             [&](size_t i) { by_way.at(i) = ClimbsOneWay(sites, seed, kWays.at(i)); });
  std::vector<Climb> climbs;
  std::ranges::copy(by_way | std::views::join, std::back_inserter(climbs));
  return climbs;
}

}  // namespace dxp::verdict
