#pragma once

#include <memory>
#include <mutex>

#include "harnesses/models/api/bind_options.h"
#include "harnesses/models/api/piecewise.h"
#include "harnesses/models/graph/box_reader.h"
#include "harnesses/models/graph/graph_engine.h"
#include "harnesses/models/graph/runtime.h"

namespace dxp::inline engines {

// A model with its preprocessing: its own runtime for the truth and, unless it is a black box,
// our graph for neurons and gradients.
class BoundModel : public Model {
 public:
  // Tries the runtime, which tells what the outputs are.
  BoundModel(const ModelSpec& spec, ImportedModel& imported, const BindOptions& options);
  // Must follow, with the same arguments. It does not call the runtime.
  void AddGraph(const ModelSpec& spec, ImportedModel imported, const BindOptions& options);

  const ModelInfo& info() const override { return info_; }
  Response Run(const Request& request) const override;
  Confirmation Confirm(std::span<const float> input) const override;
  std::string FirstNonFinite(std::span<const float> input) const override;
  std::string GraphFailure() const override;

  const Piecewise* piecewise() const override { return pieces_.get(); }

  void WatchState(std::span<const float> seed) override;
  bool KeepsState() const override { return runtime_->KeepsState(); }

  const Runtime& runtime() const { return *runtime_; }
  const Port& declared_port() const { return declared_port_; }

  // Whether values that no real input holds may be given to it: ids, masks, sizes and categories
  // forbid that.
  bool takes_any_values() const {
    return space_.fields.empty() ||
           (space_.kind == InputKind::kTable && declared_port_.inputs.empty());
  }
  bool inputs_vary() const { return space_.varies; }
  // Whether these inputs can be one batch as they are. Texts that cannot are padded.
  bool FitTogether(std::span<const std::span<const float>> inputs) const;

  bool takes_texts() const { return space_.kind == InputKind::kText; }

  // Inputs as one batch of rows in the user's units, and as the runtime takes them.
  at::Tensor Rows(std::span<const std::span<const float>> inputs) const;
  at::Tensor RuntimeInput(std::span<const std::span<const float>> inputs) const;

  // What scores come from, as a row for each input: the main output, or a detector's boxes.
  at::Tensor MainOutput(const Returned& returned, int64_t rows) const;

  // Our graph with every output that it can compute. The model must not be a black box.
  const Graph& whole_graph() const { return whole_graph_ ? *whole_graph_ : graph_->graph(); }

  // Null for a black box.
  const GraphEngine* graph() const { return graph_.get(); }

  // What that graph takes for one input.
  at::Tensor GraphInput(std::span<const float> input) const;

 private:
  at::Tensor Probe(const ModelSpec& spec, const ImportedModel& imported,
                   const std::vector<at::Tensor>& probes, const BindOptions& options);
  void FindBoxes(const Returned& answer, const BindOptions& options);
  void AppendBoxReader(ImportedModel& imported) const;

  void ClearMasked(std::span<const float> input, const OutputInfo& output,
                   std::span<float> values) const;
  Response RunTogether(const Request& request) const;
  Response RunAlone(const Request& request, size_t row) const;
  std::vector<Returned> RunOnFixedInputs(const ProbeRunner& run) const;
  void KeepWholeGraph(Graph graph, const at::Tensor& probe);
  void NoteFailure(const std::string& cause) const;
  void Lower(Graph graph, const ModelSpec& spec, const BindOptions& options);
  at::Tensor RuntimeOutputs(const at::Tensor& rows) const;
  Matrix RuntimeScores(const Request& request) const;
  Response Blank(const Request& request) const;

  ModelInfo info_;
  Space space_;
  Port declared_port_;
  Preprocessor preprocessor_;
  std::unique_ptr<Runtime> runtime_;
  int64_t set_width_;    // 0 unless the inputs are sets.
  at::Tensor probes_;    // One a row.
  at::Tensor expected_;  // The runtime's main output for the first.
  std::optional<BoxReader> boxes_;
  std::unique_ptr<GraphEngine> graph_;
  std::optional<Graph> whole_graph_;
  std::unique_ptr<Piecewise> pieces_;
  std::unique_ptr<Engine> faster_;  // Takes the place of `graph_` where it can.
  Messages messages_;
  mutable std::mutex mutex_;
  mutable std::string graph_failure_;
};

}  // namespace dxp::inline engines
