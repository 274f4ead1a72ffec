#pragma once

#include "harnesses/models/api/engine.h"
#include "harnesses/models/engines/chain/pass.h"
#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {

// Runs a chain on the CPU. GraphEngine is its reference.
class ChainEngine : public Engine {
 public:
  explicit ChainEngine(Chain chain) : chain_(std::move(chain)), lanes_(chain_.kernels.lanes) {}

  Response Run(const Request& request) const override;
  const Chain& chain() const { return chain_; }

 private:
  // The rows of a request that share a pass.
  struct Rows {
    size_t first;
    size_t count;
  };

  void ReadTaps(Pass& pass, Rows rows, bool detailed, Response& response) const;
  void Differentiate(Pass& pass, Rows rows, const Request& request, Response& response) const;

  // Adds the part of a lane's objective that lies in one buffer to its slopes, and returns the
  // part's value.
  float Inject(Pass& pass, size_t buffer, size_t lane, const Objective& term) const;

  const Chain::Taps& LayerOf(int neuron) const;
  size_t DeepestBuffer(const Objective& objective) const;

  Chain chain_;
  size_t lanes_;
};

// An engine on the lane kernels, if the graph is a chain and the two agree on the probes. Else
// null.
std::unique_ptr<ChainEngine> TryChain(const GraphEngine& graph, const Preprocessor& preprocessor,
                                      const at::Tensor& probes);

}  // namespace dxp::inline engines
