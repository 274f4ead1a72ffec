#pragma once

#include "fuzzer/search/campaign.h"

namespace dxp {

// Searches until a limit is reached. `report` is called after each lane's results are taken in,
// with whether they brought new coverage or a new finding.
void Search(Campaign& campaign, uint64_t seed, const std::function<void(bool)>& report);

}  // namespace dxp
