#include "harnesses/oracles/oracle.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "harnesses/models/engine.h"

namespace dxp {

std::string ToString(Verdict::Kind kind) {
  constexpr std::array kNames = {"agreement", "tie", "disagreement", "nan", "error"};
  return kNames.at(static_cast<size_t>(kind));
}

int LabelOf(std::span<const float> scores) {
  if (!std::ranges::all_of(scores, [](float score) { return std::isfinite(score); })) {
    return kNoLabel;
  }
  return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}

float LeadOf(std::span<const float> scores, int label) {
  if (LabelOf(scores) == kNoLabel) return NAN;
  return scores[label] - scores[RivalOf({.index = label}, scores)];
}

}  // namespace dxp
