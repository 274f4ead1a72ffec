#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"
#include "harnesses/models/graph/graph.h"
#include "harnesses/models/graph/outline.h"

namespace dxp::inline graph {

// All that a model returns, in its own order.
struct Returned {
  struct Output {
    std::string name;     // Empty if it has none.
    at::Tensor values;    // Dequantised. A string becomes its hash. Undefined if it is no tensor.
    bool labels = false;  // Whether the model gave wide integers, booleans or strings.
  };

  std::vector<Output> outputs;
  size_t main = 0;  // The one that scores come from.

  const at::Tensor& scores() const { return outputs[main].values; }
};

// A model that no runtime should be asked to run.
class OverLimit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where a runtime goes wrong.
struct RuntimeFault {
  std::string node;  // As the file names it; empty if it is not known.
  std::string words;
};

struct ImportedModel;

// The engine that a model ships on. Its answer is the truth; our graph only guides the search.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Name and version, such as "ONNX Runtime 1.24.2".
  virtual std::string Describe() const = 0;

  // Takes a CPU tensor in the model's layout and units, of any floating type, and converts it to
  // the type that the model wants. Throws if the model fails. May be called from several threads
  // at once.
  virtual Returned Run(const at::Tensor& input) const = 0;

  // Whether a call costs so much that the search should pass whole batches.
  virtual bool PrefersBatches() const { return false; }

  // For a format whose graph is known only from a run: sets the graph of `model`, or the reason why
  // it is a black box. `example` gives a preprocessed input.
  virtual void Trace(const std::function<at::Tensor()>& /*example*/,
                     ImportedModel& /*model*/) const {}

  // Looks for the setting and the node at which the runtime's answer to an input stops being right.
  // Nothing if it is right under no setting.
  virtual std::optional<RuntimeFault> Narrow(
      const at::Tensor& /*input*/, const std::function<bool(const Returned&)>& /*is_right*/) const {
    return std::nullopt;
  }

  // For a runtime in a process of its own. From now on, Run throws for an input that changes the
  // answer to `sentinel`, and the answers that it does give are those of a fresh process.
  virtual void WatchState(const at::Tensor& /*sentinel*/) {}
  virtual bool KeepsState() const { return false; }
};

// What an importer makes of a model file, whatever its format.
struct ImportedModel {
  Port port;
  uint64_t hash = 0;
  std::unique_ptr<Runtime> runtime;
  std::optional<Graph> graph;
  // For a model with several outputs, a graph that joins them (JoinOutputs). An output that it
  // cannot compute is left out as kNoValue.
  std::optional<Graph> whole_graph;
  std::string black_box_reason;  // Why there is no graph: "we lack the operator Foo".
  // Whether the runtime judges every input, even if our graph agrees with it on the probes.
  bool always_asked = false;
  std::vector<Ending> endings;           // For each output; empty if the file shows no operators.
  std::vector<std::string> class_names;  // If the file has them.
};

}  // namespace dxp::inline graph
