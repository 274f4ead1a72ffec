#pragma once

// Groups findings by what is to blame, and ranks the groups.

#include "fuzzer/analysis/describe_cause.h"

namespace dxp::analysis {

// Counts a cause's cases that have a true label, and on how many of them each model is wrong.
void CountWrong(const Review& review, Cause& cause);

// Fills in the review's causes and summary, and each case's cause.
void FindCauses(const Harness& harness, const std::vector<Evidence>& evidence, Review& review);

}  // namespace dxp::analysis
