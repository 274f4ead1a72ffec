#include "harnesses/domains/constraint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "corpus/base/error.h"
#include "harnesses/domains/built_in.h"
#include "harnesses/domains/tokens.h"

namespace dxp::inline domains {
namespace {

struct ConstraintType {
  std::string name;
  bool images_only;
  ConstraintFactory make;
};

// ChooseConstraints makes the one that knows the seeds' tokens.
std::unique_ptr<Constraint> MakeTokensWithoutSeeds(const Space& space,
                                                   std::optional<double> bound) {
  return MakeTokens(space, bound, {}, /*by_place=*/false);
}

std::vector<ConstraintType>& Types() {
  static std::vector<ConstraintType> types = {
      {"linf", false, MakeLinf},      {"light", true, MakeLight},
      {"occl", true, MakeOcclusion},  {"blackout", true, MakeBlackout},
      {"natural", true, MakeNatural}, {"tokens", false, MakeTokensWithoutSeeds},
  };
  return types;
}

}  // namespace

void Region::Settle(Values& values) const {
  const float low = space_.low;
  const float high = space_.high;
  for (float& value : values) value = std::min(std::max(value, low), high);
  if (!space_.whole) return;
  // Adding this pushes the fraction out of a small number. Unlike a call, it vectorises anywhere.
  constexpr float kShift = 0x1.8p23F;
  if (std::max(-low, high) < 0x1p22F) {
    for (float& value : values) value = (value + kShift) - kShift;
  } else {
    for (float& value : values) value = std::nearbyint(value);
  }
}

void RegisterConstraint(const std::string& name, ConstraintFactory make) {
  if (std::ranges::count(Types(), name, &ConstraintType::name) > 0) {
    throw std::invalid_argument("there is a constraint `" + name + "` already");
  }
  Types().push_back({name, false, std::move(make)});
}

std::vector<std::string> ConstraintNames() {
  std::vector<std::string> names;
  std::ranges::transform(Types(), std::back_inserter(names), &ConstraintType::name);
  return names;
}

std::unique_ptr<Constraint> MakeConstraint(const std::string& name, const Space& space,
                                           std::optional<double> bound) {
  const auto type = std::ranges::find(Types(), name, &ConstraintType::name);
  if (type == Types().end()) {
    throw InputError("there is no constraint `{}`. Use {}.", name,
                     fmt::join(ConstraintNames(), ", "));
  }
  if (type->images_only && space.kind != InputKind::kImage) {
    throw InputError("the constraint `{}` is for images, but each input is {}. Use linf.", name,
                     Describe(space.kind, space.shape));
  }
  if (bound && space.whole) {
    if (*bound < 1) {
      throw InputError("-{}={} allows no change: values are whole numbers from {} to {}.", name,
                       *bound, space.low, space.high);
    }
    bound = std::floor(*bound);
  }
  return type->make(space, bound);
}

}  // namespace dxp::inline domains
