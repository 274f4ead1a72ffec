#pragma once

#include "harnesses/domains/constraint.h"

namespace dxp::inline domains {

std::unique_ptr<Constraint> MakeLinf(const Space& space, std::optional<double> bound);
// The same, but a value that is whole in the seed stays as it is.
std::unique_ptr<Constraint> MakeLinfOfFractions(const Space& space, std::optional<double> bound);
std::unique_ptr<Constraint> MakeLight(const Space& space, std::optional<double> bound);
std::unique_ptr<Constraint> MakeOcclusion(const Space& space, std::optional<double> bound);
std::unique_ptr<Constraint> MakeBlackout(const Space& space, std::optional<double> bound);
std::unique_ptr<Constraint> MakeNatural(const Space& space, std::optional<double> bound);

// "brightness +6, rotated by 2.1 degrees"; empty if the rule records no effect.
std::string DescribeNatural(const Rule& rule, const Space& space);

}  // namespace dxp::inline domains
