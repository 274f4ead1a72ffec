// Finds the layers of a graph: each convolution or dense node with its normalisation and
// activation, each pooling, and a final softmax. Reshapes, dropout and quantisation add none, so
// a network has the same neurons in every format.
#pragma once

#include <vector>

#include "harnesses/models/api/model.h"
#include "harnesses/models/graph/executor.h"

namespace dxp::inline graph {

inline bool IsTensor(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined();
}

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

// Follows a linear node's output through the nodes that belong to its layer.
class LayerWalk {
 public:
  LayerWalk(const Graph& graph, const Trace& trace);

  // Moves the taps of `found` on from the output of node `start`. The layer may end wherever all
  // that it computed has narrowed to a single value. It ends at the first such place after an
  // activation, which may be spelt out in several nodes.
  void Extend(size_t start, TappedLayer& found) const;

 private:
  bool AsksOnlyForShape(const Node& node) const;
  bool CarriesData(ValueId id) const { return id != kNoValue && carries_data_[id]; }
  void MarkData(const Node& node);
  bool Halves(const Node& node) const;
  std::optional<Tap> Follow(const Tap& from, ValueId to, int64_t channels) const;

  const Graph& graph_;
  const Trace& trace_;
  std::vector<int> uses_;
  std::vector<bool> carries_data_;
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
// From so many on, a pass takes long enough to do without those that only add some assurance.
inline constexpr double kLargeCost = 1e9;

}  // namespace dxp::inline graph
