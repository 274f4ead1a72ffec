#pragma once

// What a run prints before it searches, and when it ends.

#include "fuzzer/search/campaign.h"

namespace dxp {

// The inputs, the models and the valid changes, as they were inferred or set.
void PrintSetting(const Harness& harness, bool with_constraints);

void PrintSummary(const Campaign& campaign);
void PrintCoverage(const Campaign& campaign);
void PrintFinalStats(const Campaign& campaign);

}  // namespace dxp
