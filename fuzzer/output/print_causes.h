#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// The summary, the noise and each cause, with a `CAUSE:` line for those that no verdict has named.
void PrintCauses(const analysis::Review& review);

}  // namespace dxp::output
