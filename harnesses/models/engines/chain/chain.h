#pragma once

// A small network that is one chain of convolutions, dense layers, ReLUs, max-pools and roundings,
// planned for the lane kernels. LibTorch spends most of its time on such a network outside the
// arithmetic.

#include <optional>

#include "harnesses/models/api/model.h"
#include "harnesses/models/engines/chain/kernels.h"

namespace dxp::inline graph {
class GraphEngine;
class Preprocessor;
}  // namespace dxp::inline graph

namespace dxp::inline engines {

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
    Offsets places;   // Where padding puts each row.
    size_t line = 0;  // The floats of a row.
    Product forward;
    Product backward;
    Spreading spreading;  // In place of `backward`, where it applies.
    Pooling pooling;
    Clamping clamping;
    std::vector<float> scales;  // One for each value.
    std::vector<float> shifts;
  };

  // Value n of the first buffer is input[sources[n]] * scales[n] + shifts[n].
  struct Feeding {
    std::vector<int> sources;
    std::vector<float> scales;
    std::vector<float> shifts;
    bool in_order = false;  // Whether the sources are the input's values, as they come.
  };

  struct Taps {
    Layer layer;
    size_t before = 0;
    size_t after = 0;
  };

  LaneKernels kernels;
  Feeding feeding;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Taps> layers;
  size_t scores = 0;  // The buffer with the logits.
  size_t floats = 0;  // Of all buffers.
};

// Nothing if the graph is no such chain, or is too large to stay in the processor's cache.
std::optional<Chain> PlanChain(const GraphEngine& engine, const Preprocessor& preprocessor,
                               std::span<const float> probe);

}  // namespace dxp::inline engines
