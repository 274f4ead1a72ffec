#pragma once

#include "fuzzer/engine/campaign.h"

namespace dxp::engine {

// Judges the seeds, settles the neuron ranges, and takes up the entries of earlier runs. Seeds on
// which the models already differ are reported, and are not searched.
void TakeIn(Seeds seeds, Campaign& campaign);

}  // namespace dxp::engine
