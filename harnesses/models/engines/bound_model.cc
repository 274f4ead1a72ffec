#include "harnesses/models/engines/bound_model.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <limits>

#include "corpus/base/text.h"
#include "harnesses/models/engines/chain/chain_engine.h"
#include "harnesses/models/engines/chain/pieces.h"
#include "harnesses/models/engines/gpu_engine.h"
#include "harnesses/models/engines/packed_layers.h"
#include "harnesses/models/engines/set_engine.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/graph/output_kinds.h"
#include "harnesses/models/graph/scores.h"

namespace dxp::inline engines {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// Three different inputs, even if the user has only one seed.
at::Tensor MakeProbes(const at::Tensor& given) {
  constexpr int64_t kProbes = 3;
  std::vector<at::Tensor> probes;
  probes.reserve(kProbes);
  for (int64_t i = 0; i < kProbes; ++i) {
    probes.push_back(i < given.size(0) ? given[i] : given[0].roll(-(i * given.size(1) / 7)));
  }
  return at::stack(probes);
}

OutputKind ChooseKind(const ModelSpec& spec, const OutputInfo& main, const BindOptions& options) {
  using Holds = OutputInfo::Holds;
  if (spec.output_kind != OutputKind::kAuto) return spec.output_kind;
  if (!options.class_scores.value_or(main.holds == Holds::kClasses || main.holds == Holds::kEither))
    return OutputKind::kRaw;
  return main.probabilities ? OutputKind::kProbabilities : OutputKind::kLogits;
}

}  // namespace

BoundModel::BoundModel(const ModelSpec& spec, ImportedModel imported, const BindOptions& options)
    : declared_port_(imported.port),
      preprocessor_(spec, imported.port, options.space),
      runtime_(std::move(imported.runtime)),
      set_width_(options.space.kind == InputKind::kSet ? options.space.size() : 0),
      messages_(options.messages) {
  info_ = {.name = spec.name,
           .source = spec.source,
           .hash = imported.hash,
           .runtime = runtime_->Describe(),
           .options = spec.options,
           .input = preprocessor_.Describe(),
           .port = preprocessor_.port(),
           .preprocessing = preprocessor_.steps(),
           .black_box_reason = imported.black_box_reason};
  const at::Tensor probes = MakeProbes(
      Rows(std::vector<std::span<const float>>(options.probes.begin(), options.probes.end())));
  const at::Tensor expected = Probe(spec, imported, probes, options);
  info_.outputs = ChooseKind(spec, info_.all_outputs[info_.main_output], options);
  info_.classes = static_cast<int>(ToScores(expected, info_.outputs).size(1));

  if (imported.graph) {
    try {
      Lower(std::move(*imported.graph), spec, probes, expected, options);
    } catch (const Unsupported& error) {
      graph_.reset();
      info_.black_box_reason = graph_failure_ = error.what();
    }
  }
  if (graph_ && imported.whole_graph)
    KeepWholeGraph(std::move(*imported.whole_graph), probes.narrow(0, 0, 1));
  info_.scored_by_runtime |= !graph_ || options.score_by_runtime || imported.always_asked;
}

// Learns what the outputs are, and returns the main one, a row for each probe.
at::Tensor BoundModel::Probe(const ModelSpec& spec, const ImportedModel& imported,
                             const at::Tensor& probes, const BindOptions& options) {
  const at::NoGradGuard no_gradients;
  std::vector<Returned> answers;
  at::Tensor input;
  try {
    for (const at::Tensor& probe : probes.split(1)) {
      input = preprocessor_(probe.to(at::kDouble));
      options.run([&] { answers.push_back(runtime_->Run(input)); });
    }
  } catch (const std::exception& error) {
    throw InputError("{} fails on an input of {}: {}", spec.path, info_.input,
                     FirstLine(error.what()));
  }
  info_.main_output = answers.at(0).main;
  info_.all_outputs = ReadOutputs(imported.endings, !imported.graph || imported.graph->approximate,
                                  answers, [&] { return RunOnFixedInputs(input, options.run); });
  const OutputInfo& main = info_.all_outputs[info_.main_output];
  if (main.holds == OutputInfo::Holds::kVarying) {
    throw InputError(
        "the size of the output `{}` of {} depends on the input, as after non-maximum suppression, "
        "so it cannot be compared. Export the model without that step.",
        main.name, spec.path);
  }
  std::vector<at::Tensor> rows;
  rows.reserve(answers.size());
  for (const Returned& answer : answers) rows.push_back(answer.scores().to(at::kFloat).flatten());
  if (rows[0].numel() == 0) throw InputError("{} gives an empty output.", spec.path);
  return at::stack(rows);
}

// They are in the model's own units, since even the range of a space may come from the seeds.
std::vector<Returned> BoundModel::RunOnFixedInputs(const at::Tensor& like,
                                                   const ProbeRunner& run) const {
  std::vector<Returned> answers;
  for (const double stride : {0.618034, 0.414214, 0.732051}) {
    at::Tensor input = (at::arange(1, like.numel() + 1, at::kDouble) * stride).frac();
    if (info_.port.whole()) input = input.round();
    try {
      run([&] { answers.push_back(runtime_->Run(input.view(like.sizes()))); });
    } catch (const std::exception&) {
      break;  // A model may reject what is no real input.
    }
  }
  return answers;
}

void BoundModel::KeepWholeGraph(Graph graph, const at::Tensor& probe) try {
  const at::NoGradGuard no_gradients;
  const at::Tensor input = graph_->Admit(probe);
  Simplify(graph);
  MoveWeights(graph, input.device());
  RunFor(graph, {}, input, 1);
  whole_graph_ = std::move(graph);
} catch (const Unsupported&) {
  return;  // The runtime still gives the other outputs, and the verdict says what it left out.
}

void BoundModel::NoteFailure(const std::string& cause) const {
  const std::scoped_lock lock(mutex_);
  if (!graph_failure_.empty()) return;
  graph_failure_ = cause;
  messages_.warning(
      fmt::format("our graph of {} fails on some inputs, which get no neurons or gradients: {}. {} "
                  "still judges them.",
                  info_.name, cause, info_.runtime));
}

std::string BoundModel::GraphFailure() const {
  const std::scoped_lock lock(mutex_);
  return graph_failure_;
}

void BoundModel::Lower(Graph graph, const ModelSpec& spec, const at::Tensor& probes,
                       const at::Tensor& expected, const BindOptions& options) {
  graph_ =
      std::make_unique<GraphEngine>(std::move(graph), preprocessor_, probes, spec, info_.outputs);
  const Graph& lowered = graph_->graph();
  const std::span<const float> probe(probes.data_ptr<float>(), probes.size(1));
  const Trace trace = graph_->TraceOne(probe);
  const at::Tensor output = trace[lowered.output].toTensor().flatten();
  if (output.numel() != expected.size(1)) throw Unsupported("our graph gives another output shape");
  try {
    graph_->Run({.inputs = {probe}, .objectives = {FirstScore()}});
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
  if (set_width_ > 0) {
    auto engine =
        std::make_unique<SetEngine>(*graph_, spec, probes, info_, at::Device(options.device));
    info_.cost -= engine->saving();
    faster_ = std::move(engine);
    return;
  }
  if (options.device != "cpu")
    faster_ = TryGpu(*graph_, options.device, probe, info_.name, options.messages);
  if (!faster_ && options.lane_kernels) {
    auto chain = TryChain(*graph_, preprocessor_, probes);
    if (chain) pieces_ = PiecesOf(chain->chain());
    faster_ = std::move(chain);
    info_.on_lane_kernels = faster_ != nullptr;
    if (!faster_) faster_ = TryPacked(*graph_, trace, probe);
    info_.on_packed_kernels = faster_ && !info_.on_lane_kernels;
  }
}

at::Tensor BoundModel::Rows(std::span<const std::span<const float>> inputs) const {
  return set_width_ > 0 ? Densify(inputs, set_width_) : Stack(inputs);
}

at::Tensor BoundModel::RuntimeInput(std::span<const std::span<const float>> inputs) const {
  return preprocessor_(Rows(inputs).to(at::kDouble));
}

void BoundModel::WatchState(std::span<const float> seed) {
  runtime_->WatchState(RuntimeInput({&seed, 1}));
}

// Preprocessing is done in double precision, so that the model's input is correctly rounded, as
// it is when a user re-checks a finding with NumPy.
at::Tensor BoundModel::RuntimeOutputs(const at::Tensor& rows) const {
  const at::NoGradGuard no_gradients;
  const int64_t count = rows.size(0);
  const at::Tensor inputs = preprocessor_(rows.to(at::kDouble));
  if (count == 1 || runtime_->PrefersBatches())
    return runtime_->Run(inputs).scores().to(at::kFloat).reshape({count, -1});
  std::vector<at::Tensor> outputs;
  for (const at::Tensor& input : inputs.chunk(count))
    outputs.push_back(runtime_->Run(input).scores());
  return at::stack(outputs).to(at::kFloat).reshape({count, -1});
}

Confirmation BoundModel::Confirm(std::span<const float> input) const {
  const IgnoredLeaks ignored;
  PrepareThread();
  try {
    const at::NoGradGuard no_gradients;
    const Returned returned = runtime_->Run(RuntimeInput({&input, 1}));
    const auto row = [](const at::Tensor& values) {
      return values.to(at::kFloat).reshape({1, values.numel()});
    };
    const at::Tensor scores = ToScores(row(returned.scores()), info_.outputs);
    if (scores.size(1) != info_.classes) throw std::runtime_error("its output changed size");
    if (returned.outputs.size() != info_.all_outputs.size())
      throw std::runtime_error("its number of outputs changed");
    Confirmation answer{.scores = ToMatrix(scores, 1).data};
    for (const Returned::Output& output : returned.outputs) {
      const bool any = output.values.defined() && output.values.numel() > 0;
      answer.outputs.push_back(any ? ToMatrix(row(output.values), 1).data : Values());
    }
    return answer;
  } catch (const std::exception& error) {
    return {std::vector<float>(info_.classes, kNaN), FirstLine(error.what())};
  }
}

Matrix BoundModel::RuntimeScores(const Request& request) const {
  const size_t rows = request.inputs.size();
  try {
    const at::Tensor outputs = RuntimeOutputs(Rows(request.inputs));
    Matrix scores = ToMatrix(ToScores(outputs, info_.outputs), rows);
    if (scores.columns == info_.classes) return scores;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the loop finds the row.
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
  response.gradients =
      Matrix(request.objectives.size(), set_width_ > 0 ? set_width_ : request.inputs[0].size());
  return response;
}

Response BoundModel::Run(const Request& request) const {
  const IgnoredLeaks ignored;
  PrepareThread();
  const bool only_scores = request.taps == Taps::kNone && request.objectives.empty();
  bool ask_runtime = info_.scored_by_runtime && !(graph_ && request.graph_will_do);
  Response response;
  if (graph_ && !(ask_runtime && only_scores)) {
    try {
      response = faster_ ? faster_->Run(request) : graph_->Run(request);
    } catch (const Unsupported& error) {
      NoteFailure(error.what());
      // Some input made a node fail. The runtime tells which, and whether it fails there too.
      response = Blank(request);
      ask_runtime = true;
    }
  }
  if (ask_runtime) response.graph_scores = std::exchange(response.scores, RuntimeScores(request));
  return response;
}

at::Tensor BoundModel::GraphInput(std::span<const float> input) const {
  PrepareThread();
  return graph_->Admit(Rows({&input, 1}));
}

std::string BoundModel::FirstNonFinite(std::span<const float> input) const {
  if (!graph_) return "";
  PrepareThread();
  try {
    const at::NoGradGuard no_gradients;
    const Graph& graph = graph_->graph();
    const Node* node = TraceNonFinite(graph, RunAll(graph, GraphInput(input)), graph.output);
    return node != nullptr ? node->name : "";
  } catch (const Unsupported& error) {
    NoteFailure(error.what());
    return "";
  }
}

}  // namespace dxp::inline engines
