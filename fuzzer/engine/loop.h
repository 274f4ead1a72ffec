#pragma once

#include "fuzzer/engine/campaign.h"

namespace dxp::engine {

// Searches until a limit is reached. `report` is called after each pool's results are taken in,
// with whether they brought new coverage or a new finding.
void RunLoop(Campaign& campaign, const std::function<void(bool)>& report);

}  // namespace dxp::engine
