#pragma once

// Vector kernels in which each lane is another channel, for layers too large for the lane kernels.
// Feature maps are stored with their channels last.

#include <hwy/aligned_allocator.h>

#include <span>

namespace dxp::inline graph {

// A matrix of weights, in the order in which the kernels read it.
struct Panels {
  Panels() = default;
  // `weights` holds `parts` matrices of `depth` rows and `columns` columns.
  Panels(const float* weights, int parts, int depth, int columns);

  int parts = 0;
  int depth = 0;
  int columns = 0;
  hwy::AlignedVector<float> values;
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
  const float* bias = nullptr;  // If given, the sums start from it and replace what is there.
};

void Multiply(const Panels& panels, const Sweep& sweep);

// The mean, the least and the largest value of each channel.
void SummariseChannels(const float* in, int64_t positions, int64_t channels, float* means,
                       float* least, float* most);

}  // namespace dxp::inline graph
