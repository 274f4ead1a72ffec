#include "harnesses/models/engines/bound_model.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <limits>

#include "corpus/base/text.h"
#include "corpus/formats/codec.h"
#include "harnesses/models/api/input_fit.h"
#include "harnesses/models/api/input_roles.h"
#include "harnesses/models/engines/chain/chain_engine.h"
#include "harnesses/models/engines/chain/pieces.h"
#include "harnesses/models/engines/folded_norms.h"
#include "harnesses/models/engines/gpu_engine.h"
#include "harnesses/models/engines/set_engine.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/fields.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/graph/output_kinds.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/graph/vector_layers.h"

namespace dxp::inline engines {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// Three different inputs, even if the user has only one seed, as long as any values are valid.
void AddProbes(std::vector<at::Tensor>& probes, bool any_values) {
  constexpr int64_t kProbes = 3;
  probes.resize(std::min<size_t>(probes.size(), kProbes));
  for (auto i = std::ssize(probes); i < kProbes && any_values; ++i)
    probes.push_back(probes[0].roll(-(i * probes[0].size(1) / 7)));
}

Medium MediumOf(const Port& port, const Space& space) {
  if (space.kind == InputKind::kSound) return Medium::kSound;
  if (space.kind == InputKind::kText || port.token_ids) return Medium::kTokens;
  return space.kind == InputKind::kImage || AsImagePort(port, Layout::kAuto) ? Medium::kPixels
                                                                             : Medium::kUnknown;
}

OutputKind ChooseKind(const ModelSpec& spec, const OutputInfo& main, const BindOptions& options) {
  using Holds = OutputInfo::Holds;
  if (spec.output_kind != OutputKind::kAuto) return spec.output_kind;
  if (main.positions.kind != Positions::Kind::kNone && options.class_scores != true)
    return OutputKind::kRaw;
  if (!options.class_scores.value_or(main.holds == Holds::kClasses ||
                                     main.holds == Holds::kEither || options.has_class_names))
    return OutputKind::kRaw;
  return main.probabilities ? OutputKind::kProbabilities : OutputKind::kLogits;
}

}  // namespace

BoundModel::BoundModel(const ModelSpec& spec, ImportedModel& imported, const BindOptions& options)
    : space_(options.space),
      declared_port_(imported.port),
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
  std::vector<at::Tensor> each;
  each.reserve(options.probes.size());
  for (const std::span<const float> probe : options.probes) each.push_back(Rows({&probe, 1}));
  AddProbes(each, takes_any_values() && !space_.varies);
  expected_ = Probe(spec, imported, each, options);
  const OutputInfo& main = info_.all_outputs[info_.main_output];
  info_.outputs = ChooseKind(spec, main, options);
  info_.classes = static_cast<int>(ToScores(expected_, info_.outputs).size(1));
  info_.scores_vary = main.positions.listed || (space_.varies && info_.outputs == OutputKind::kRaw);
  if (std::ssize(imported.class_names) == info_.classes) info_.class_names = imported.class_names;
  probes_ = space_.varies || main.positions.listed ? each[0] : at::cat(each);
}

void BoundModel::AddGraph(const ModelSpec& spec, ImportedModel imported,
                          const BindOptions& options) {
  if (imported.graph) {
    try {
      if (boxes_) AppendBoxReader(imported);
      Lower(std::move(*imported.graph), spec, options);
    } catch (const Unsupported& error) {
      graph_.reset();
      info_.black_box_reason = graph_failure_ = error.what();
    }
  }
  if (graph_ && imported.whole_graph)
    KeepWholeGraph(std::move(*imported.whole_graph), probes_.narrow(0, 0, 1));
  info_.scored_by_runtime |= !graph_ || options.score_by_runtime || imported.always_asked ||
                             space_.kind == InputKind::kText;
}

// Learns what the outputs are, and returns the main one for the first probe, as a row.
at::Tensor BoundModel::Probe(const ModelSpec& spec, const ImportedModel& imported,
                             const std::vector<at::Tensor>& probes, const BindOptions& options) {
  const at::NoGradGuard no_gradients;
  std::vector<Returned> answers;
  try {
    for (const at::Tensor& probe : probes) {
      const at::Tensor input = preprocessor_(probe.to(at::kDouble));
      options.run([&] { answers.push_back(runtime_->Run(input)); });
    }
  } catch (const std::exception& error) {
    throw InputError("{} fails on an input of {}: {}", spec.path, info_.input,
                     FirstLine(error.what()));
  }
  info_.main_output = answers.at(0).main;
  std::optional<std::vector<Returned>> fixed;
  const auto on_fixed = [&]() -> const std::vector<Returned>& {
    return fixed ? *fixed : fixed.emplace(RunOnFixedInputs(options.run));
  };
  const OutputContext context{imported.endings, !imported.graph || imported.graph->approximate,
                              space_.varies, MediumOf(imported.port, space_), options.oracle};
  info_.all_outputs = ReadOutputs(context, answers, on_fixed);
  const auto is_table = [](const OutputInfo& one) {
    return one.holds == OutputInfo::Holds::kVarying || (one.is_map() && one.shape.size() <= 4);
  };
  const bool may_detect =
      options.reference != nullptr
          ? !options.reference->box_outputs.empty()
          : options.oracle == "boxes" ||
                info_.all_outputs[info_.main_output].holds == OutputInfo::Holds::kVarying ||
                (options.oracle.empty() && context.medium == Medium::kPixels &&
                 spec.output.empty() && options.class_scores != true);
  if (may_detect && std::ranges::any_of(info_.all_outputs, is_table))
    FindBoxes(on_fixed().empty() ? answers[0] : on_fixed()[0], options);
  const OutputInfo& main = info_.all_outputs[info_.main_output];
  if (main.holds == OutputInfo::Holds::kVarying && !boxes_) {
    throw InputError(
        "the size of the output `{}` of {} depends on the input, and it is no list of boxes with "
        "scores, so it cannot be compared. Export the model without that step.",
        main.name, spec.path);
  }
  const at::Tensor expected = MainOutput(answers[0], 1);
  if (expected.numel() == 0) throw InputError("{} gives an empty output.", spec.path);
  return expected;
}

void BoundModel::FindBoxes(const Returned& answer, const BindOptions& options) {
  boxes_ = BoxReader::For(info_.all_outputs, answer,
                          options.reference != nullptr ? &options.reference->positions() : nullptr);
  if (!boxes_) return;
  info_.box_outputs = boxes_->places();
  info_.main_output = info_.box_outputs[0];
  for (const size_t place : info_.box_outputs)
    info_.all_outputs[place].positions = boxes_->positions();
}

// The search's graph ends in the boxes as the oracle reads them. The whole graph keeps the outputs.
void BoundModel::AppendBoxReader(ImportedModel& imported) const {
  Graph& graph = *imported.graph;
  Node node{.name = "boxes", .op = "boxes", .inputs = {graph.output}};
  if (imported.whole_graph) {
    graph = *imported.whole_graph;
    node.inputs.clear();
    for (const size_t place : boxes_->places())
      node.inputs.push_back(graph.nodes.back().inputs[place]);
    graph.nodes.pop_back();
  } else {
    imported.whole_graph = graph;
  }
  if (node.inputs.size() != boxes_->places().size() ||
      std::ranges::count(node.inputs, kNoValue) > 0)
    throw Unsupported("our graph lacks a part of its boxes");
  node.outputs = {graph.output = graph.AddValue()};
  node.kernel = [reader = *boxes_](const Call& call) {
    std::vector<at::Tensor> outputs;
    outputs.reserve(call.inputs.size());
    for (const c10::IValue& output : call.inputs) outputs.push_back(output.toTensor());
    return std::vector<c10::IValue>{reader(outputs)};
  };
  graph.nodes.push_back(std::move(node));
}

at::Tensor BoundModel::MainOutput(const Returned& returned, int64_t rows) const {
  if (!boxes_)
    return returned.scores().to(at::kFloat).reshape({rows, returned.scores().numel() / rows});
  std::vector<at::Tensor> outputs;
  for (const size_t place : boxes_->places()) outputs.push_back(returned.outputs.at(place).values);
  return (*boxes_)(outputs);
}

// They are in the model's own units, since even the range of a space may come from the seeds.
std::vector<Returned> BoundModel::RunOnFixedInputs(const ProbeRunner& run) const {
  std::vector<Returned> answers;
  if (!space_.fields.empty()) return answers;
  const Shape& shape = info_.port.shape;
  for (const double stride : {0.618034, 0.414214, 0.732051}) {
    at::Tensor input = (at::arange(1, Volume(shape) + 1, at::kDouble) * stride).frac();
    if (info_.port.whole()) input = input.round();
    try {
      run([&] { answers.push_back(runtime_->Run(preprocessor_.Complete(input.view(shape)))); });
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
  if (graph_->on_vector_layers()) UseVectorLayers(graph);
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

void BoundModel::Lower(Graph graph, const ModelSpec& spec, const BindOptions& options) {
  const bool on_cpu = options.device == "cpu";
  Trace trace;
  graph_ = std::make_unique<GraphEngine>(
      std::move(graph), preprocessor_, probes_, spec, info_.outputs,
      GraphEngine::Options{options.lane_kernels && set_width_ == 0, !on_cpu, &trace});
  const Graph& lowered = graph_->graph();
  const std::span<const float> probe(probes_.data_ptr<float>(), probes_.size(1));
  const at::Tensor output = trace[lowered.output].toTensor().flatten();
  if (output.numel() != expected_.size(1))
    throw Unsupported("our graph gives another output shape");
  std::unique_ptr<Engine> folded =
      graph_->on_vector_layers() ? FoldNorms(*graph_, trace, probe) : nullptr;
  try {
    if (!folded) graph_->Run({.inputs = {probe}, .objectives = {FirstScore()}});
  } catch (const c10::Error& error) {
    throw Unsupported("its gradient cannot be computed: " + FirstLine(error.what()));
  }

  const bool agrees = Agree(expected_[0], output, 1e-3);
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
  if (space_.kind == InputKind::kText)
    return;  // Its search asks the runtime, and needs no gradient.
  if (set_width_ > 0) {
    auto engine =
        std::make_unique<SetEngine>(*graph_, spec, probes_, info_, at::Device(options.device));
    info_.cost -= engine->saving();
    faster_ = std::move(engine);
    return;
  }
  if (!on_cpu) faster_ = TryGpu(*graph_, options.device, probe, info_.name, options.messages);
  if (!faster_ && options.lane_kernels) {
    auto chain = preprocessor_.binds() || space_.kind == InputKind::kSound || boxes_
                     ? nullptr
                     : TryChain(*graph_, preprocessor_, probes_);
    if (chain) pieces_ = PiecesOf(chain->chain());
    faster_ = std::move(chain);
    info_.on_lane_kernels = faster_ != nullptr;
    if (!faster_) faster_ = std::move(folded);
    info_.on_packed_kernels = graph_->on_vector_layers() && !info_.on_lane_kernels;
  }
}

at::Tensor BoundModel::Rows(std::span<const std::span<const float>> inputs) const {
  if (set_width_ > 0) return Densify(inputs, set_width_);
  if (!takes_texts()) {
    if (!FitTogether(inputs)) throw std::logic_error("inputs of different sizes are in one batch");
    return Stack(inputs);
  }
  std::vector<std::vector<at::Tensor>> each;
  int64_t longest = 0;
  for (const std::span<const float>& text : inputs) {
    each.push_back(Unpack(space_.fields, at::tensor(space_.codec->Expand(text)).unsqueeze(0)));
    longest = std::max(longest, each.back()[0].size(-1));
  }
  std::vector<at::Tensor> rows;
  for (std::vector<at::Tensor>& arrays : each) {
    for (at::Tensor& array : arrays)
      array = at::constant_pad_nd(array, {0, longest - array.size(-1)});
    rows.push_back(Pack(space_.fields, arrays));
  }
  return at::cat(rows);
}

bool BoundModel::FitTogether(std::span<const std::span<const float>> inputs) const {
  if (!space_.varies || inputs.size() < 2) return true;
  const Values first = space_.codec->Expand(inputs[0]);
  const int64_t sizes = CountOpenSizes(space_.fields);
  return std::ranges::all_of(inputs, [&](std::span<const float> input) {
    const Values row = space_.codec->Expand(input);
    return row.size() == first.size() &&
           std::equal(row.begin(), row.begin() + sizes, first.begin());
  });
}

// What a model gives for padding means nothing, and every oracle passes over zeros.
void BoundModel::ClearMasked(std::span<const float> input, const OutputInfo& output,
                             std::span<float> values) const {
  if (output.shape.size() != 3 || space_.kind == InputKind::kTable) return;
  const auto mask = std::ranges::find_if(space_.fields, IsMask, &Field::name);
  if (mask == space_.fields.end()) return;
  const Values row = space_.codec->Expand(input);
  const FieldPlace place = PlacesOf(space_.fields, row)[mask - space_.fields.begin()];
  const int64_t width = output.shape.back();
  if (place.size * width != std::ssize(values)) return;
  for (int64_t i = 0; i < place.size; ++i) {
    if (row[place.first + i] == 0) std::ranges::fill(values.subspan(i * width, width), 0);
  }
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
  if (count == 1 || runtime_->PrefersBatches()) return MainOutput(runtime_->Run(inputs), count);
  std::vector<at::Tensor> outputs;
  for (const at::Tensor& input : inputs.chunk(count))
    outputs.push_back(MainOutput(runtime_->Run(input), 1));
  return at::cat(outputs);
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
    if (returned.outputs.size() != info_.all_outputs.size())
      throw std::runtime_error("its number of outputs changed");
    const at::Tensor scores = ToScores(MainOutput(returned, 1), info_.outputs);
    if (info_.scores_vary ? scores.size(1) == 0 : scores.size(1) != info_.classes)
      throw std::runtime_error("its output changed size");
    Confirmation answer{.scores = ToMatrix(scores, 1).data};
    for (const Returned::Output& output : returned.outputs) {
      const bool any = output.values.defined() && output.values.numel() > 0;
      const OutputInfo& about = info_.all_outputs[answer.outputs.size()];
      answer.outputs.push_back(any ? ToMatrix(row(output.values), 1).data : Values());
      ClearMasked(input, about, answer.outputs.back());
    }
    ClearMasked(input, info_.all_outputs[info_.main_output], answer.scores);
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
    if (scores.columns == info_.classes || info_.scores_vary) return scores;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the loop finds the row.
  }
  Matrix scores;
  for (const std::span<const float>& input : request.inputs) scores.Append(Confirm(input).scores);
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
  if (!space_.varies && !info_.scores_vary && space_.kind != InputKind::kText)
    return RunTogether(request);
  Response all;
  for (size_t row = 0; row < request.inputs.size(); ++row) {
    Response one = RunAlone(request, row);
    if (!request.objectives.empty())
      all.own_gradients.push_back(std::exchange(one.gradients, {}).data);
    Append(one, all);
  }
  return all;
}

Response BoundModel::RunAlone(const Request& request, size_t row) const {
  Request one{{request.inputs[row]}, request.taps, {}, request.graph_will_do};
  if (!request.objectives.empty()) one.objectives = {request.objectives[row]};
  Response response = RunTogether(one);
  if (space_.kind == InputKind::kText) response.gradients = Matrix(1, request.inputs[row].size());
  return response;
}

Response BoundModel::RunTogether(const Request& request) const {
  const bool only_scores = request.taps == Taps::kNone && request.objectives.empty();
  bool ask_runtime = info_.scored_by_runtime && !(graph_ && request.graph_will_do);
  Response response;
  if (graph_ && !(ask_runtime && only_scores)) {
    try {
      Request of_rows = request;
      Values tokens;
      if (space_.kind == InputKind::kText)
        of_rows.inputs = {tokens = space_.codec->Expand(request.inputs[0])};
      response = faster_ ? faster_->Run(of_rows) : graph_->Run(of_rows);
    } catch (const Unsupported& error) {
      NoteFailure(error.what());
      // Some input made a node fail. The runtime tells which, and whether it fails there too.
      response = Blank(request);
      ask_runtime = true;
    }
  }
  if (ask_runtime) response.graph_scores = std::exchange(response.scores, RuntimeScores(request));
  for (Matrix* scores : {&response.scores, &response.graph_scores}) {
    for (size_t row = 0; row < scores->rows(); ++row)
      ClearMasked(request.inputs[row], info_.all_outputs[info_.main_output], (*scores)[row]);
  }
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
