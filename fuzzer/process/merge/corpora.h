#pragma once

// Adds to a corpus the fewest inputs of others that bring all their features.

#include "fuzzer/process/merge/sources.h"

namespace dxp {

// The target is the first of the options' paths, and `corpora` are the folders that `sources` come
// from. Returns the exit code.
int MergeCorpora(const Options& options, const std::vector<Path>& corpora,
                 const std::vector<MergeSource>& sources);

}  // namespace dxp
