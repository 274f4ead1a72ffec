// What each model says about one input, in the form that a reader is shown.

#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::analysis {

std::vector<Reply> Replies(const Harness& harness, const Confirmed& confirmed);

}  // namespace dxp::analysis
