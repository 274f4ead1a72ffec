#pragma once

#include "harnesses/domains/constraint.h"

namespace dxp {

// Up to `most` of the `addable` features may be added to a set, and none is removed. Random choices
// favour the `common` ones, which holds a feature once for each seed that has it.
std::unique_ptr<Constraint> MakeAdditions(const Space& space, std::vector<int> addable,
                                          std::vector<int> common, int most);

}  // namespace dxp
