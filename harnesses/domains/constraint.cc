#include "harnesses/domains/constraint.h"

#include <fmt/ranges.h>

#include <array>

#include "corpus/error.h"

namespace dxp {
namespace {

struct ConstraintType {
  const char* name;
  bool images_only;
  std::unique_ptr<Constraint> (*make)(const Space& space, std::optional<double> bound);
};

constexpr std::array kTypes = {
    ConstraintType{"linf", false, MakeLinf},
    ConstraintType{"light", true, MakeLight},
    ConstraintType{"occl", true, MakeOcclusion},
    ConstraintType{"blackout", true, MakeBlackout},
    ConstraintType{"natural", true, MakeNatural},
};

}  // namespace

std::vector<std::string> ConstraintNames() {
  std::vector<std::string> names;
  std::ranges::transform(kTypes, std::back_inserter(names), &ConstraintType::name);
  return names;
}

std::unique_ptr<Constraint> MakeConstraint(const std::string& name, const Space& space,
                                           std::optional<double> bound) {
  const auto* type = std::ranges::find(kTypes, name, &ConstraintType::name);
  if (type == kTypes.end()) {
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

}  // namespace dxp
