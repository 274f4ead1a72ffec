#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// The verdict, the noise and each cause, with a `CAUSE:` line for other tools.
void PrintCauses(const analysis::Review& review);

}  // namespace dxp::output
