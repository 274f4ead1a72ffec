#pragma once

// Vector kernels in which each lane belongs to another input. Every value of the network is then
// one whole vector, so a layer with one channel runs as fast as one with hundreds, and no result
// depends on the rest of the batch. Offsets count floats, and are multiples of the lanes.

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace dxp {

using Offsets = std::vector<int32_t>;

// out[rows[r] + out_positions[p]] = sum over t of weights[t][r] * in[terms[t] + in_positions[p]].
// A convolution or a dense layer; with rows and terms exchanged, its gradient.
struct Product {
  std::vector<float> weights;
  std::vector<float> bias;  // By row. If there is none, the sum is added to `out`.
  Offsets rows;
  Offsets terms;
  Offsets in_positions;
  Offsets out_positions;
};

// The n-th value of the output is the largest of in[corners[n] + window[w]].
struct Pooling {
  Offsets corners;
  Offsets window;
};

// Clamps, and rounds to multiples of a step that is not 0. Slopes pass straight through rounding.
// As it stands it is a ReLU.
struct Clamping {
  float low = 0;
  float high = INFINITY;
  float step = 0;
};

struct LaneKernels {
  int lanes;
  void (*multiply)(const Product& product, const float* in, float* out);
  void (*clamp)(Clamping clamping, const float* in, size_t floats, float* out);
  void (*clamp_back)(Clamping clamping, const float* in, const float* out_slope, size_t floats,
                     float* in_slope);
  // Multiplies each value by its scale, and adds its shift if there are any.
  void (*scale)(std::span<const float> scales, std::span<const float> shifts, const float* in,
                float* out);
  void (*pool)(const Pooling& pooling, const float* in, float* out);
  // Adds to `in_slope`, at the first of equal values.
  void (*pool_back)(const Pooling& pooling, const float* in, const float* out,
                    const float* out_slope, float* in_slope);
  // Writes three vectors for each channel: the mean, the least and the largest of its positions.
  void (*summarise)(const float* in, int channels, int positions, float* summary);
};

// Those for the widest vectors that this processor has.
LaneKernels BestLaneKernels();

}  // namespace dxp
