#pragma once

// Groups findings by what is to blame, and ranks the groups.

#include "fuzzer/review/story.h"

namespace dxp {

// Fills in the review's causes and verdict, and each case's cause.
void FindCauses(const Harness& harness, const std::vector<Evidence>& evidence, Review& review);

}  // namespace dxp
