// Adds to a corpus the fewest inputs of others that bring all their features.
#pragma once

#include "fuzzer/analysis/merge_sources.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/engine/runner.h"

namespace dxp::analysis {

struct MergeRequest {
  Path target;
  std::vector<Path> corpora;  // The folders that `sources` come from.
  std::vector<MergeSource> sources;
  Path journal;  // If it is empty, the journal lies in the target until the merge ends.
  config::HarnessConfig harness;
  config::CoverageConfig coverage;
  size_t max_seeds = 0;
  size_t seed_memory = 0;
  Messages messages;
  // With the number of files in all, in the target, and done by an earlier attempt.
  std::function<void(size_t, size_t, size_t)> on_start;
};

struct MergeResult {
  size_t added = 0;  // Files.
  size_t new_features = 0;
  size_t features = 0;
};

// Nothing if the runner was stopped; the same request then goes on from there.
std::optional<MergeResult> MergeCorpora(const engine::Runner& runner, const MergeRequest& request);

}  // namespace dxp::analysis
