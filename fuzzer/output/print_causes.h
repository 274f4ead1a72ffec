#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp {

// The verdict, the noise and each cause, with a `CAUSE:` line for other tools.
void PrintCauses(const Review& review);

}  // namespace dxp
