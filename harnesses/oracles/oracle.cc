#include "harnesses/oracles/oracle.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "harnesses/models/api/engine.h"

namespace dxp::inline oracles {

std::string ToString(Verdict::Kind kind) {
  constexpr std::array kNames = {"agreement", "tie", "disagreement", "nan", "error", "layer"};
  return kNames.at(static_cast<size_t>(kind));
}

int LabelOf(std::span<const float> scores) {
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) {
    return kNoLabel;
  }
  return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}

std::vector<int> LabelsOf(const Matrix& scores) {
  std::vector<int> labels(scores.rows());
  for (size_t model = 0; model < labels.size(); ++model) labels[model] = LabelOf(scores[model]);
  return labels;
}

Reference Oracle::Refer(const Matrix& scores) const {
  if (reads() == Reads::kOutputs) return {};
  const std::vector<int> labels = LabelsOf(scores);
  return {std::ranges::max(labels, {}, [&](int label) {
    return label == kNoLabel ? 0 : std::ranges::count(labels, label);
  })};
}

Verdict Oracle::Judge(const Matrix& scores, const Reference& seed) const {
  std::vector<int> labels = LabelsOf(scores);
  if (std::ranges::count(labels, kNoLabel) == 0) return Compare(scores, seed);
  if (reads() == Reads::kOutputs) {
    for (int& label : labels) label = std::min(label, 0);
  }
  return {Verdict::Kind::kNan, labels, INFINITY};
}

Pressure Oracle::Press(const Matrix& scores, const Reference& seed) const {
  return {(Judge(scores, seed).margin / min_margin()) - 1};
}

float LeadOf(std::span<const float> scores, int label) {
  if (LabelOf(scores) == kNoLabel || scores.size() < 2) return NAN;
  return scores[label] - scores[RivalOf({.index = label}, scores)];
}

}  // namespace dxp::inline oracles
