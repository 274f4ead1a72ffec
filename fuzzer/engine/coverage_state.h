// What a campaign has covered, and the neuron ranges that give its features their meaning.
#pragma once

#include "coverage/neighbours.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/state/campaign_record.h"

namespace dxp::engine {

struct CoverageState {
  // For the criterion ann: returns for how many models these scores are new.
  size_t AddNeighbours(const Matrix& scores);

  // For each model and criterion, with its layers.
  std::vector<state::CampaignRecord::Coverage> ByLayer(const Harness& harness) const;

  FeatureMap features{{}, {}, {}};
  Bitmap seen;
  Bitmap seen_by_seeds;
  std::vector<Neighbours> neighbours;  // By model, with the criterion ann.
  size_t thinned = 0;  // The number of entries after the needless ones were last retired.
};

// The ranges of each model: from -profile, else the stored ones, else the seeds' own. New ones are
// stored, and then stay fixed.
std::vector<Profile> SettleRanges(const Runner& runner, const config::CampaignConfig& config,
                                  std::vector<Profile> of_seeds, const Messages& messages);

// Throws an InputError.
FeatureMap MapOf(const config::CoverageConfig& config, const Harness& harness,
                 std::vector<Profile> profiles);

}  // namespace dxp::engine
