#pragma once

// Vector kernels in which each lane is another channel, for layers too large for the lane kernels.
// Feature maps are stored with their channels last.

#include <cstdint>
#include <span>

namespace dxp::inline graph {

// `parts` matrices of `depth` rows and `columns` columns, where the model keeps them. The values of
// either a row or a column must lie together.
struct Weights {
  const float* values = nullptr;
  int64_t parts = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t part_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  const float* row_gains = nullptr;  // Factors for each row or column, if any.
  const float* column_gains = nullptr;
};

// For each place p and part n: the `depth` values at in[in_places[p] + n * in_stride], times that
// part's matrix, are added to the `columns` values at out[out_places[p] + n * out_stride].
// The parts are the rows of a convolution's window, which lie together in memory.
struct Sweep {
  const float* in = nullptr;
  std::span<const int64_t> in_places;
  int64_t in_stride = 0;
  float* out = nullptr;
  std::span<const int64_t> out_places;
  int64_t out_stride = 0;
  bool replaces = false;        // Whether the sums replace what is there.
  const float* bias = nullptr;  // If given, such sums start from it.
};

void Multiply(const Weights& weights, const Sweep& sweep);

// The window of a depthwise convolution. `weights` has a row of `channels` for each offset.
struct Stencil {
  const float* weights = nullptr;
  std::span<const int64_t> offsets;
  int64_t channels = 0;
};

// Replaces each place of `out` with the weighted sum of its window of `in`.
void SumWindows(const Stencil& stencil, const Sweep& sweep);
// The way back: adds each place of `in`, weighted, to its window of `out`.
void SpreadOverWindows(const Stencil& stencil, const Sweep& sweep);

// To the nearest multiples of `step`, with ties to the even ones.
void RoundToSteps(std::span<float> values, float step);

}  // namespace dxp::inline graph
