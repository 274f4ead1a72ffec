#pragma once

// Runs the models on the inputs of a merge, a group of batches at a time.

#include "fuzzer/process/merge/journal.h"
#include "fuzzer/process/merge/sources.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/watch.h"

namespace dxp {

// The merge was asked to stop.
struct MergeStopped : std::exception {};

struct MergeRun {
  const Harness& harness;
  Watch& watch;
  SourceReader& reader;
  size_t batch;
};

// The neuron ranges on the seeds of these sources, those that entries carry included.
std::vector<Profile> MeasureRanges(const MergeRun& run, const std::vector<MergeSource>& sources);

// Takes the journal from where it stands to the end of the sources. Equal inputs count once.
// Batches are the same wherever it begins, since a row's last digits may depend on its batch.
void MeasureFeatures(const MergeRun& run, const std::vector<MergeSource>& sources,
                     const FeatureMap& map, MergeJournal& journal);

}  // namespace dxp
