#pragma once

// Vector kernels that sum up many values in one pass, where ATen takes several slow ones.

#include <cstdint>
#include <span>
#include <utility>

namespace dxp::inline graph {

// The mean, the least and the largest value of each channel of a map with its channels last.
void SummariseChannels(const float* in, int64_t positions, int64_t channels, float* means,
                       float* least, float* most);

// The least and the largest value, each less its partner in `taken` if that is given. Both are NaN
// if any is.
std::pair<float, float> FindExtremes(std::span<const float> values, const float* taken = nullptr);

// For each channel of two maps with their channels last: the sum of the squares of `expected`, and
// that of the squares of their differences.
void SumSquares(const float* actual, const float* expected, int64_t positions, int64_t channels,
                float* sizes, float* errors);

}  // namespace dxp::inline graph
