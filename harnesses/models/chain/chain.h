#pragma once

// A small network that is one chain of convolutions, dense layers, ReLUs, max-pools and roundings,
// planned for the lane kernels. LibTorch spends most of its time on such a network outside the
// arithmetic.

#include <optional>

#include "harnesses/models/chain/kernels.h"
#include "harnesses/models/model.h"

namespace dxp {

class GraphEngine;
class Preprocessor;

// Step n reads buffer n and writes buffer n + 1.
struct Chain {
  struct Buffer {
    int channels = 0;
    int height = 1;
    int width = 1;
    size_t start = 0;  // In the workspace, in floats.

    int positions() const { return height * width; }
    int size() const { return channels * positions(); }
  };

  struct Step {
    enum class Kind { kPad, kMultiply, kClamp, kScale, kPool, kSoftmax };
    Kind kind;
    Offsets places;  // Where padding puts each value.
    Product forward;
    Product backward;
    Pooling pooling;
    Clamping clamping;
    std::vector<float> scales;  // One for each value.
    std::vector<float> shifts;
  };

  // One value of the first buffer is input[source] * scale + offset.
  struct Feed {
    int source = 0;
    float scale = 1;
    float offset = 0;
  };

  struct Taps {
    Layer layer;
    size_t before = 0;
    size_t after = 0;
  };

  LaneKernels kernels;
  std::vector<Feed> feeds;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Taps> layers;
  size_t scores = 0;  // The buffer with the logits.
  size_t floats = 0;  // Of all buffers.
};

// Nothing if the graph is no such chain, or is too large to stay in the processor's cache.
std::optional<Chain> PlanChain(const GraphEngine& engine, const Preprocessor& preprocessor,
                               std::span<const float> probe);

}  // namespace dxp
