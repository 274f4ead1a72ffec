#include "fuzzer/labels/wrong_counts.h"

namespace dxp {

WrongCounts::WrongCounts(const TrueLabels& labels, const Harness& harness) : labels_(labels) {
  for (const char* what : {"new finding", "differing seed"}) {
    for (const auto& model : harness.models) tallies_.push_back({model->info().name, what});
  }
}

std::optional<int> WrongCounts::Add(const Finding& finding) {
  const std::optional<int> truth = labels_.Of(*finding.input.origin.root);
  if (!truth) return truth;
  const size_t models = tallies_.size() / 2;
  for (size_t model = 0; model < models; ++model) {
    WrongTally& tally = tallies_[model + (finding.untouched() ? models : 0)];
    ++tally.total;
    tally.wrong += LabelOf(finding.confirmed.scores[model]) != truth ? 1 : 0;
  }
  return truth;
}

}  // namespace dxp
