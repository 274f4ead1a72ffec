#pragma once

#include <vector>

#include "harnesses/models/graph/layers.h"

namespace dxp {

inline bool IsTensor(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined();
}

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

}  // namespace dxp
