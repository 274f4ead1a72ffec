// The places at which two graphs are compared. Each layer is given the twin's operand, and the
// nodes between layers are given the twin's results, so that no error is inherited.
#pragma once

#include "harnesses/models/verdict/probes.h"

namespace dxp::verdict {

// What lies behind a Checkpoint.
struct Site {
  Link link;
  const ProbedLayer* layer = nullptr;  // If the site is its end.
  // The rest describes the nodes that lead to the site, from a layer's start or from the last ends.
  std::vector<size_t> reference_nodes;
  std::vector<size_t> twin_nodes;
  std::vector<const ProbedLayer*> sources;  // The layers whose ends they read, in order.
  std::vector<ValueId> last_in_reference;   // The values that no later site needs.
  std::vector<ValueId> last_in_twin;
  bool reads_input = false;
  std::vector<size_t> quantizers;  // Places in Sites::quantizers.
  float size = 0;                  // The reference's largest value on a seed.
  // For each neuron of the last source: the value from which the site fails, if made-up ones show
  // that. Else it is undefined.
  at::Tensor limits;

  // For each neuron of the layer before the site, whether any of its values is wrong. Undefined
  // where the values cannot be told apart by neuron.
  at::Tensor WrongNeurons(const at::Tensor& excess) const;
};

struct Sites {
  // `outputs` links the outputs. All arguments must outlive it.
  Sites(const Subjects& subjects, const std::vector<ProbedLayer>& layers,
        const std::vector<Link>& outputs);

  // The layer whose results a node of the twin works on, or null for the input.
  const ProbedLayer* LayerBefore(const Node& node) const;

  // Puts a fault at a node of the twin. One that only rounds counts as part of its layer.
  Fault FaultAt(const Node& node, std::string words) const;

  const Subjects& subjects;
  const std::vector<ProbedLayer>& layers;
  std::vector<Site> all;                // In the twin's order.
  std::vector<const Node*> quantizers;  // The twin's nodes with a grid.
};

// Some inputs on their way through both graphs. For one thread.
class Walk {
 public:
  Walk(const Sites& sites, const at::Tensor& rows);

  // For values that no input need give. `change` alters those that the seed gives at the end of a
  // layer, or with no layer the seed itself.
  using Change = std::function<at::Tensor(const at::Tensor& values, const ProbedLayer* layer)>;
  Walk(const Sites& sites, const at::Tensor& rows, Change change);

  // Calls `visit` for all sites in their order, and frees what lies behind.
  void OverAll(const Sites& sites, const std::function<void(size_t place)>& visit);

  // Most sites agree either with the twin's saturation or without, which is far cheaper to show
  // than what Compare does.
  // It is only for sites between layers.
  std::optional<Comparison> Agreement(const Site& site);

  Comparison Compare(const Site& site);

  // The twin's values that feed a site, as inputs x values, and as shares of its limits if it has
  // any.
  at::Tensor Feed(const Site& site);

  int64_t rows() const { return rows_; }
  // As inputs x values, in no particular order of values.
  at::Tensor ByRow(const at::Tensor& values) const {
    return InMemoryOrder(values).reshape({rows_, -1});
  }

  Pass actual;  // The twin as it is written.
  Pass twin;
  Pass reference;
  Pass unsaturated;  // The twin again.

 private:
  void GiveSources(const Site& site);
  Comparison CompareChoices(const Site& site);
  at::Tensor Noise(const Site& site, const at::Tensor& expected) const;

  const Subjects& subjects_;
  int64_t rows_;
  Pass clamped_;  // The twin again.
  Pass rectified_;
  Change change_;
  std::set<const ProbedLayer*> given_;
};

}  // namespace dxp::verdict
