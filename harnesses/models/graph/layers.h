// Finds the layers of a graph: each convolution or dense node with its normalisation and
// activation, each pooling, and a final softmax. Reshapes, dropout and quantisation add none, so
// a network has the same neurons in every format.
#pragma once

#include <vector>

#include "harnesses/models/graph/executor.h"
#include "harnesses/models/model.h"

namespace dxp {

// Where a layer's values are, and how they lie in their tensor.
struct Tap {
  ValueId value = kNoValue;
  int64_t channel_axis = 1;
  int64_t batch_axis = 0;
  bool batch_is_inner = false;  // Where the batch shares its axis with positions.

  bool flat = false;  // Whether each position is a neuron of its own.

  // Views the value as inputs x neurons x positions.
  at::Tensor View(const Trace& trace, int64_t batch) const;
};

struct TappedLayer {
  Layer layer;
  Tap before;  // Before the activation.
  Tap after;
  size_t node = 0;  // The place of its first node in the graph.
};

// The nodes, depth first from the output. Converters and quantisers reorder parallel branches in
// the file, and a twin's neurons should still have the same numbers.
std::vector<size_t> CanonicalOrder(const Graph& graph);

// `trace` holds every value for one input. If there are `patterns`, only layers whose name
// matches one of them count.
std::vector<TappedLayer> FindLayers(const Graph& graph, const Trace& trace,
                                    const std::vector<std::string>& patterns);

// Makes each position a neuron, channel by channel.
void SpreadPositions(std::vector<TappedLayer>& layers);

// The softmax that gives the graph's output, if there is one.
const Node* FinalSoftmax(const Graph& graph);

// About how many multiply-adds the run in `trace` took.
double CountMultiplyAdds(const Graph& graph, const Trace& trace);

}  // namespace dxp
