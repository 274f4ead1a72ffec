#pragma once

#include <vector>

#include "harnesses/models/api/engine.h"
#include "harnesses/models/graph/layers.h"
#include "harnesses/models/graph/preprocessor.h"
#include "harnesses/models/graph/transfers.h"

namespace dxp::inline graph {

// Many exports fix the batch at 1, also inside reshapes, and dynamic quantisation lets an input
// depend on its batch-mates. So batching is tried, and kept only if it changes nothing.

enum class Batching {
  kNative,
  kWidened,  // With Call::widen set.
  kOneByOne,
};

// `inputs` holds several different inputs as the graph takes them, `rows` of them. Sets the batch
// axes of the layers' taps.
Batching ChooseBatching(const Graph& graph, const at::Tensor& inputs, int64_t rows,
                        std::vector<TappedLayer>& layers);

// Runs a graph node by node on ATen, with autograd for input gradients. It takes any graph.
class GraphEngine : public Engine {
 public:
  struct Options {
    bool vector_layers = false;
    bool large_in_batches = true;  // On a CPU, a large model gains nothing from them.
    Trace* trace = nullptr;        // Receives the first probe's scores, and the shapes of the rest.
  };

  // `probes` holds different inputs, one a row. With only one, the graph takes one at a time.
  // Throws Unsupported if the graph fails.
  GraphEngine(Graph graph, Preprocessor preprocessor, const at::Tensor& probes,
              const ModelSpec& spec, OutputKind outputs, const Options& options);

  Response Run(const Request& request) const override;

  // A copy that runs other nodes, which compute the same scores and tapped values.
  GraphEngine With(std::vector<Node> nodes) const {
    GraphEngine copy = *this;
    copy.graph_.nodes = std::move(nodes);

    return copy;
  }

  // A copy whose Run works on a GPU. It waits twice for a batch: for one copy to the device, and
  // for one back. Its other methods are of no use.
  GraphEngine On(at::Device device) const;

  // Preprocesses flat inputs, one a row.
  at::Tensor Admit(const at::Tensor& rows) const { return preprocessor_(rows); }

  // Every value of the graph for one input.
  Trace TraceOne(std::span<const float> input) const;

  const Graph& graph() const { return graph_; }
  const std::vector<TappedLayer>& layers() const { return layers_; }
  bool on_vector_layers() const { return on_vector_layers_; }
  Batching batching() const { return batching_; }
  bool batches() const { return batching_ != Batching::kOneByOne; }

  // The value that scores are read from: the logits of a final softmax, else the output.
  ValueId scores() const { return scores_; }
  OutputKind scores_kind() const { return scores_kind_; }
  OutputKind outputs() const { return outputs_; }

 private:
  Response RunBatch(const Request& request) const;
  void ReadTaps(const Trace& trace, int64_t batch, Taps taps, Downloads& downloads,
                Response& response) const;

  Graph graph_;
  Preprocessor preprocessor_;
  at::Device device_ = at::kCPU;
  std::vector<TappedLayer> layers_;
  Batching batching_ = Batching::kOneByOne;
  ValueId scores_ = kNoValue;
  int64_t classes_ = 0;
  OutputKind outputs_;
  OutputKind scores_kind_;
  std::shared_ptr<std::atomic<size_t>> most_rows_ = std::make_shared<std::atomic<size_t>>(SIZE_MAX);
  bool on_vector_layers_ = false;
};

}  // namespace dxp::inline graph
