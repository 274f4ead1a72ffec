#pragma once

// Which of the measured inputs the target gets, and under which names.

#include "corpus/store.h"
#include "fuzzer/process/merge/measure.h"

namespace dxp {

struct MergeChoice {
  std::vector<MergePlace> places;  // In order.
  size_t features = 0;
  size_t new_features = 0;
};

// The first `kept` sources are the target's own. An entry brings its seed's features too, since it
// carries the seed. Without any `features` to tell inputs apart, all distinct ones are chosen.
MergeChoice ChooseInputs(MergeJournal& journal, size_t kept, size_t features, const Watch& watch);

// Does no harm if it has been done before, in part or whole.
void CopyInputs(const MergeRun& run, const std::vector<MergeSource>& sources,
                const std::vector<MergePlace>& places, Store& target);

}  // namespace dxp
