#include "harnesses/oracles/noise.h"

#include <cmath>

#include "harnesses/models/api/engine.h"
#include "harnesses/oracles/oracle.h"

namespace dxp::inline oracles {
namespace {

float Gap(std::span<const float> a, std::span<const float> b, bool has_classes) {
  if (has_classes && a.size() > 1) {
    const int label = LabelOf(a);
    const int rival = LabelOf(b) != label ? LabelOf(b) : RivalOf({.index = label}, a);
    return std::abs((a[label] - a[rival]) - (b[label] - b[rival]));
  }
  float gap = 0;
  for (size_t i = 0; i < a.size(); ++i) gap = std::max(gap, std::abs(a[i] - b[i]));
  return gap;
}

}  // namespace

float ScoreGap(const Matrix& scores, bool has_classes) {
  if (!AllFinite(scores)) return INFINITY;
  float widest = 0;
  for (size_t second = 0; second < scores.rows(); ++second) {
    for (size_t first = 0; first < second; ++first)
      widest = std::max(widest, Gap(scores[first], scores[second], has_classes));
  }
  return widest;
}

Matrix Stacked(std::span<const float> first, std::span<const float> second) {
  Matrix scores;
  scores.Append(first);
  scores.Append(second);
  return scores;
}

Noise NoiseOf(std::vector<float> gaps) {
  std::erase_if(gaps, [](float gap) { return !std::isfinite(gap); });
  if (gaps.empty()) return {};
  std::ranges::sort(gaps);
  return {gaps.size(), gaps[gaps.size() / 2], gaps[gaps.size() * 99 / 100]};
}

}  // namespace dxp::inline oracles
