#pragma once

// Vector kernels in which each lane belongs to another input. Every value of the network is then
// one whole vector, so a layer with one channel runs as fast as one with hundreds, and no result
// depends on the rest of the batch. Offsets count floats, and are multiples of the lanes.

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

namespace dxp::inline engines {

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

// The gradient of a convolution with stride 1 and a width of 3 or 5, by its padded input. A whole
// stretch of a row stays in registers, where a Product would go to memory after every few terms.
struct Spreading {
  std::vector<float> weights;  // By input channel, row of the window, output channel and column.
  int in_channels = 0;         // 0 if the convolution is of another kind.
  int out_channels = 0;
  int out_height = 0;
  int out_width = 0;
  int window_height = 0;
  int window_width = 0;
};

// The n-th value of the output is the largest of in[corners[n] + window[w]].
struct Pooling {
  Offsets corners;
  Offsets window;
  bool tiles = false;  // Whether each value lies in exactly one window.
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
  void (*spread)(const Spreading& plan, const float* out_slope, float* in_slope);
  // From a row of `size` values for each lane to a vector for each value, and back. The way back
  // turns what is not finite into 0.
  void (*interleave)(const float* const* rows, size_t size, float* out);
  void (*separate)(const float* in, size_t size, float* const* rows);
  void (*clamp)(Clamping clamping, const float* in, size_t floats, float* out);
  void (*clamp_back)(Clamping clamping, const float* in, const float* out_slope, size_t floats,
                     float* in_slope);
  // Multiplies each value by its scale, and adds its shift if there are any.
  void (*scale)(std::span<const float> scales, std::span<const float> shifts, const float* in,
                float* out);
  // With a `floor` of 0, it is a ReLU and a pooling in one.
  void (*pool)(const Pooling& pooling, float floor, const float* in, float* out);
  // The slope goes to the first of equal values. It is added to `in_slope`, unless the windows
  // tile.
  void (*pool_back)(const Pooling& pooling, float floor, const float* in, const float* out,
                    const float* out_slope, float* in_slope);
  // Writes three vectors for each channel: the mean, the least and the largest of its positions.
  // Values below `floor` count as that.
  void (*summarise)(const float* in, int channels, int positions, float floor, float* summary);
  // Runs nothing but multiply-adds for a moment, and returns how many. That is the core's peak.
  double (*spin)();
};

// Those for the widest vectors that this processor has.
LaneKernels BestLaneKernels();

}  // namespace dxp::inline engines
