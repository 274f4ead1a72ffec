// Builds the sentences that explain a cause.
#pragma once

#include "fuzzer/analysis/blame.h"
#include "fuzzer/analysis/review.h"

namespace dxp::analysis {

// What is known about a case beyond what reports show.
struct Evidence {
  Observation judged;
  Blame blame;
  float gap = 0;  // Between the models' scores.
};

// Fills in a cause's title, explanation and place, and whether it lies within the noise. `evidence`
// has an entry for each case of the review.
void DescribeCause(const Harness& harness, const Review& review,
                   const std::vector<Evidence>& evidence, Cause& cause);

}  // namespace dxp::analysis
