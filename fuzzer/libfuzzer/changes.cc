#include "fuzzer/libfuzzer/changes.h"

#include "mutators/core/moves.h"

namespace dxp::libfuzzer {
namespace {

struct Place {
  std::unique_ptr<Region> region;
  Point point;

  Input Render() const {
    Input input{.origin = region->OriginAt(point)};
    region->Render(point, input.values);
    return input;
  }
};

// A root begins a lineage under `constraint`.
Place Open(const Harness& harness, const Input& input, const Constraint& constraint, Rng& rng) {
  Place place{harness.RegionOf(input)};
  if (place.region) {
    place.point = place.region->Locate(input.values);
  } else {
    const RootPtr& root = input.origin.root;
    place.region = constraint.Open(root, constraint.Place(*root, {}, rng));
    place.point = place.region->box().rest;
  }
  return place;
}

}  // namespace

Input Nudge(const Harness& harness, const Input& parent, Rng& rng) {
  Place place =
      Open(harness, parent, *harness.constraints[rng.Below(harness.constraints.size())], rng);
  const Box& box = place.region->box();
  if (place.point.empty()) return place.Render();
  if (rng.Chance(0.25F)) {
    Jitter(box, rng.Uniform(0.1F, 1), rng, place.point);
  } else {
    Patch(box, std::pow(0.01F, rng.Uniform()), rng.Uniform(0.1F, 2), rng, place.point);
  }
  return place.Render();
}

std::optional<Input> Splice(const Harness& harness, const Input& parent, const Input& donor,
                            Rng& rng) {
  const std::string& name = donor.origin.rule.constraint;
  const auto constraint = std::ranges::find(harness.constraints, name, &Constraint::name);
  if (constraint == harness.constraints.end()) return std::nullopt;
  const Place from = Open(harness, donor, **constraint, rng);
  Place to = Open(harness, parent, **constraint, rng);
  const size_t size = std::min(from.point.size(), to.point.size());
  if (size == 0 || to.region->origin().rule.constraint != name) return std::nullopt;

  const Box& box = to.region->box();
  const size_t first = rng.Below(size);
  const size_t last = first + rng.Below(size - first);
  for (size_t i = first; i <= last; ++i) {
    const float change = from.point[i] - from.region->box().rest[i];
    to.point[i] = std::clamp(box.rest[i] + change, box.low[i], box.high[i]);
  }
  return to.Render();
}

}  // namespace dxp::libfuzzer
