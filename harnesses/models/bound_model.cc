#include "harnesses/models/bound_model.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <limits>

#include "harnesses/models/chain/chain_engine.h"
#include "harnesses/models/device.h"
#include "harnesses/models/scores.h"

namespace dxp {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// Three different inputs, even if the user has only one seed.
at::Tensor MakeProbes(const std::vector<Values>& given) {
  constexpr size_t kProbes = 3;
  std::vector<Values> probes;
  for (size_t i = 0; i < kProbes; ++i) {
    Values& probe = probes.emplace_back(given[i % given.size()]);
    if (i >= given.size()) std::ranges::rotate(probe, probe.begin() + (i * probe.size() / 7));
  }
  return Stack(std::vector<std::span<const float>>(probes.begin(), probes.end()));
}

}  // namespace

BoundModel::BoundModel(const ModelSpec& spec, ImportedModel imported, const BindOptions& options)
    : preprocessor_(spec, imported.port, options.space), runtime_(std::move(imported.runtime)) {
  info_ = {.name = spec.name,
           .source = spec.source,
           .hash = imported.hash,
           .runtime = runtime_->Describe(),
           .options = spec.options,
           .input = preprocessor_.Describe(),
           .port = preprocessor_.port(),
           .preprocessing = preprocessor_.steps(),
           .black_box_reason = imported.black_box_reason};
  const at::Tensor probes = MakeProbes(options.probes);
  std::vector<at::Tensor> answers;
  try {
    for (const at::Tensor& probe : probes.split(1)) answers.push_back(RuntimeOutputs(probe));
  } catch (const std::exception& error) {
    throw InputError("{} fails on an input of {}: {}", spec.path, info_.input,
                     FirstLine(error.what()));
  }
  const at::Tensor expected = at::cat(answers);
  if (expected.numel() == 0) throw InputError("{} gives an empty output.", spec.path);
  info_.gives_probabilities = spec.output_kind == OutputKind::kAuto
                                  ? LookLikeProbabilities(expected)
                                  : spec.output_kind == OutputKind::kProbabilities;
  info_.classes = static_cast<int>(std::max<int64_t>(2, expected.size(1)));

  if (imported.graph) {
    try {
      Lower(std::move(*imported.graph), spec, probes, expected, options);
    } catch (const Unsupported& error) {
      graph_.reset();
      info_.black_box_reason = error.what();
    }
  }
  info_.scored_by_runtime |= !graph_ || options.score_by_runtime;
}

void BoundModel::Lower(Graph graph, const ModelSpec& spec, const at::Tensor& probes,
                       const at::Tensor& expected, const BindOptions& options) {
  graph_ = std::make_unique<GraphEngine>(std::move(graph), preprocessor_, probes, spec.layers,
                                         info_.gives_probabilities, at::Device(options.device));
  const Graph& lowered = graph_->graph();
  const std::span<const float> probe(probes.data_ptr<float>(), probes.size(1));
  const Trace trace = graph_->TraceOne(probe);
  const at::Tensor output = trace[lowered.output].toTensor().flatten();
  if (output.numel() != expected.size(1)) throw Unsupported("our graph gives another output shape");
  try {
    graph_->Run({.inputs = {probe}, .objectives = {Objective{}}});
  } catch (const c10::Error& error) {
    throw Unsupported("its gradient cannot be computed: " + FirstLine(error.what()));
  }

  const bool agrees = Agree(expected[0], output, 1e-3);
  if (!agrees && !lowered.approximate) {
    options.messages.warning(
        fmt::format("our graph of {} and {} differ. Its answers come from the runtime; its "
                    "gradients may mislead.",
                    info_.name, info_.runtime));
  }
  info_.scored_by_runtime = lowered.approximate || !agrees;
  info_.batches = graph_->batches();
  info_.cost = CountMultiplyAdds(lowered, trace);
  for (const TappedLayer& tapped : graph_->layers()) {
    info_.layers.push_back(tapped.layer);
    info_.neurons += tapped.layer.size;
  }
  if (!spec.layers.empty() && info_.layers.empty()) {
    throw InputError("no layer of {} matches `layers`. -inspect=1 lists them.", spec.path);
  }
  if (options.lane_kernels && options.device == "cpu") TryChain(probes);
}

void BoundModel::TryChain(const at::Tensor& probes) {
  Request request{.taps = Taps::kNeurons};
  for (const at::Tensor& probe : probes.unbind())
    request.inputs.emplace_back(probe.data_ptr<float>(), probe.numel());
  std::optional<Chain> chain = PlanChain(*graph_, preprocessor_, request.inputs[0]);
  if (!chain) return;
  auto engine = std::make_unique<ChainEngine>(std::move(*chain));
  const Response expected = graph_->Run(request);
  const Response actual = engine->Run(request);
  for (Matrix Response::* field : {&Response::scores, &Response::neurons}) {
    if (!Agree(at::tensor((expected.*field).data), at::tensor((actual.*field).data), 1e-4)) return;
  }
  faster_ = std::move(engine);
  info_.on_lane_kernels = true;
}

// Preprocessing is done in double precision, so that the model's input is correctly rounded, as
// it is when a user re-checks a finding with NumPy.
at::Tensor BoundModel::RuntimeOutputs(const at::Tensor& rows) const {
  const at::NoGradGuard no_gradients;
  return runtime_->Run(preprocessor_(rows.to(at::kDouble)))
      .to(at::kFloat)
      .reshape({rows.size(0), -1});
}

Confirmation BoundModel::Confirm(std::span<const float> input) const {
  PrepareThread();
  try {
    const at::Tensor scores =
        ToScores(RuntimeOutputs(Stack({&input, 1})), info_.gives_probabilities);
    if (scores.size(1) != info_.classes) throw std::runtime_error("its output changed size");
    return {.scores = ToMatrix(scores, 1).data};
  } catch (const std::exception& error) {
    return {std::vector<float>(info_.classes, kNaN), FirstLine(error.what())};
  }
}

Matrix BoundModel::RuntimeScores(const Request& request) const {
  const size_t rows = request.inputs.size();
  if (runtime_->PrefersBatches()) {
    try {
      const at::Tensor outputs = RuntimeOutputs(Stack(request.inputs));
      Matrix scores = ToMatrix(ToScores(outputs, info_.gives_probabilities), rows);
      if (scores.columns == info_.classes) return scores;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the loop finds the row.
    }
  }
  Matrix scores(rows, info_.classes);
  for (size_t row = 0; row < rows; ++row) {
    std::ranges::copy(Confirm(request.inputs[row]).scores, scores[row].begin());
  }
  return scores;
}

// A response that tells the search nothing: NaN neurons cover nothing.
Response BoundModel::Blank(const Request& request) const {
  const size_t rows = request.inputs.size();
  Matrix unknown(rows, info_.neurons);
  std::ranges::fill(unknown.data, kNaN);
  Response response{{}, unknown, unknown, unknown, unknown};
  response.objectives.resize(request.objectives.size());
  response.gradients = Matrix(request.objectives.size(), request.inputs[0].size());
  return response;
}

Response BoundModel::Run(const Request& request) const {
  PrepareThread();
  const bool only_scores = request.taps == Taps::kNone && request.objectives.empty();
  bool ask_runtime = info_.scored_by_runtime;
  Response response;
  if (graph_ && !(ask_runtime && only_scores)) {
    try {
      response = faster_ ? faster_->Run(request) : graph_->Run(request);
    } catch (const Unsupported&) {
      // Some input made a node fail. The runtime tells which, and whether it fails there too.
      response = Blank(request);
      ask_runtime = true;
    }
  }
  if (ask_runtime) response.graph_scores = std::exchange(response.scores, RuntimeScores(request));
  return response;
}

std::string BoundModel::FirstNonFinite(std::span<const float> input) const {
  if (!graph_) return "";
  PrepareThread();
  try {
    return TraceNonFinite(graph_->graph(), graph_->TraceOne(input));
  } catch (const Unsupported&) {
    return "";
  }
}

}  // namespace dxp
