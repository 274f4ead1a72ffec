// How far apart the models' scores lie. On untouched seeds that is their ordinary noise.
#pragma once

#include <algorithm>
#include <vector>

#include "harnesses/models/api/matrix.h"

namespace dxp::inline oracles {

struct Noise {
  size_t seeds = 0;  // The untouched seeds that it was measured on; 0 if it was not.
  float median = 0;
  float high = 0;  // The 99th percentile.
};

// A search picks the unluckiest roundings, which reach about this many times the seeds' gaps.
inline constexpr float kNoiseBand = 4;

// The widest gap between two models, each a row. With classes, it is by how much they differ on the
// lead of one's label over its rival, in log-probability; a finding's is at least twice its margin.
// Without, it is their largest difference in an output. Infinite if a score is not finite.
float ScoreGap(const Matrix& scores, bool has_classes);

// Two models' scores as an oracle takes them.
Matrix Stacked(std::span<const float> first, std::span<const float> second);

// Infinite gaps are left out.
Noise NoiseOf(std::vector<float> gaps);

// The value that this share of the others lies below; 0 if there are none.
inline double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

inline double Median(std::vector<double> values) { return Quantile(std::move(values), 0.5); }

}  // namespace dxp::inline oracles
