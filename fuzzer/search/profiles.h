#pragma once

// Neuron ranges give features their meaning, so a campaign freezes them in its state folder.

#include "fuzzer/search/campaign.h"

namespace dxp {

// A profile for each model: from -profile, else the stored one, else the seeds' own.
std::vector<Profile> SettleProfiles(const Campaign& campaign, std::vector<Profile> of_seeds,
                                    const Messages& messages);

// Throws an InputError.
FeatureMap MapOf(const Options& options, const Harness& harness, std::vector<Profile> profiles);

}  // namespace dxp
