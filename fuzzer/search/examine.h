#pragma once

// Running every model on one batch, as seeds, kept entries and mutants all need.

#include "coverage/feature_map.h"
#include "harnesses/harness.h"

namespace dxp {

// A response for each model.
struct Examined : std::vector<Response> {
  // For each row, whether the runtimes show a finding in an output that the scores leave out.
  // Empty if there is no such output.
  std::vector<bool> other_faults;

  bool HasOtherFault(size_t row) const { return row < other_faults.size() && other_faults[row]; }
};

// With `spares_graphs`, a large model that its runtime scores gives no neurons.
Examined Examine(const Harness& harness, const Request& request, bool spares_graphs = false);

// A row for each model.
Matrix ScoresOf(const Examined& examined, size_t row);

// Replaces `features` with those that a row reaches.
void FeaturesOf(const Examined& examined, size_t row, const FeatureMap& map,
                std::vector<Feature>& features);

// The batch size at which a pass through the largest model is efficient, and still short.
size_t UsualBatch(const Harness& harness, bool on_gpu);

}  // namespace dxp
