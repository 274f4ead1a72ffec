#pragma once

#include "fuzzer/process/merge/measure.h"

namespace dxp {

// The neuron ranges that give a merge's features their meaning, which the target then holds: those
// of -profile, else the target's own, else those of the first corpus that has any, else the seeds'.
std::vector<Profile> SettleRanges(const Options& options, const MergeRun& run,
                                  const std::vector<Path>& corpora,
                                  const std::vector<MergeSource>& sources);

}  // namespace dxp
