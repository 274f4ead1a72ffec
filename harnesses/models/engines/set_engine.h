#pragma once

#include "harnesses/models/graph/graph_engine.h"

namespace dxp::inline engines {

// A row of zeros and ones for each set.
at::Tensor Densify(std::span<const std::span<const float>> sets, int64_t width);

// Runs a model on sparse sets. If it starts with a dense layer, that becomes a sum of the few rows
// of its weights that a set selects, and nothing as wide as the input is made except a gradient
// that ranks all features. That gradient is the only work that is worth a GPU.
class SetEngine : public Engine {
 public:
  // `whole` must outlive it. `probes` holds several different inputs, densified.
  SetEngine(const GraphEngine& whole, const ModelSpec& spec, const at::Tensor& probes,
            const ModelInfo& info, at::Device device);

  Response Run(const Request& request) const override;

  // Multiply-adds of the dense layer that are saved.
  double saving() const { return weights_.defined() ? weights_.numel() : 0; }

 private:
  void RankAll(const at::Tensor& slopes, const std::vector<int64_t>& rows,
               Response& response) const;

  const GraphEngine& whole_;
  int64_t width_;
  at::Tensor weights_;            // Features x units; a view of the graph's own.
  at::Tensor ranking_weights_;    // The same on the device.
  std::unique_ptr<Engine> rest_;  // From the layer's sums on.
};

}  // namespace dxp::inline engines
