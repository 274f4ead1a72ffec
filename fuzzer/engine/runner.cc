#include "fuzzer/engine/runner.h"

#include <utility>

namespace dxp::engine {
namespace {

// Only the runtimes give every output. Returns each model's scores.
std::vector<Matrix> AskRuntimes(const Harness& harness, const Request& request,
                                BatchOutputs& outputs) {
  const size_t rows = request.inputs.size();
  std::vector<Matrix> scores(harness.models.size());
  std::vector<Confirmation> answers(scores.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t model = 0; model < scores.size(); ++model)
      answers[model] = harness.models[model]->Confirm(request.inputs[row]);
    const Confirmed confirmed = harness.Judge(answers);
    for (size_t model = 0; model < scores.size(); ++model)
      scores[model].Append(confirmed.scores[model]);
    outputs.other_faults.push_back(confirmed.other.has_value() ||
                                   confirmed.verdict.kind == Verdict::Kind::kError);
  }
  return scores;
}

}  // namespace

BatchOutputs RunModels(const Harness& harness, const Request& request, bool spares_graphs) {
  BatchOutputs outputs;
  std::vector<Matrix> known;
  if (!harness.other_outputs.empty()) known = AskRuntimes(harness, request, outputs);
  for (size_t i = 0; i < harness.models.size(); ++i) {
    const Model& model = *harness.models[i];
    const ModelInfo& info = model.info();
    const bool spared = spares_graphs && info.scored_by_runtime && !info.on_lane_kernels;
    if (known.empty()) {
      outputs.push_back(spared ? model.Run({request.inputs}) : model.Run(request));
      continue;
    }
    Response& response = outputs.emplace_back();
    if (!spared && info.white_box()) {
      Request of_graph = request;
      of_graph.graph_will_do = true;
      response = model.Run(of_graph);
    }
    Matrix own = std::exchange(response.scores, std::move(known[i]));
    if (info.scored_by_runtime) response.graph_scores = std::move(own);
  }
  return outputs;
}

Matrix ScoresOf(const BatchOutputs& outputs, size_t row) {
  Matrix scores;
  for (const Response& output : outputs) scores.Append(output.scores[row]);
  return scores;
}

void FeaturesOf(const BatchOutputs& outputs, size_t row, const FeatureMap& map,
                std::vector<Feature>& features) {
  features.clear();
  for (int model = 0; model < std::ssize(outputs); ++model) {
    const Response& response = outputs[model];
    if (response.neurons.columns == 0) continue;
    map.Collect(model, {response.neurons[row], response.scaled[row]}, features);
  }
}

size_t BatchSize(const Harness& harness, int chosen) {
  if (harness.space.varies || harness.space.kind == InputKind::kText ||
      harness.models[0]->info().scores_vary)
    return 1;
  if (chosen > 0) return chosen;
  // Each row may need a gradient as wide as the input, and all share a pass over the weights.
  if (harness.space.kind == InputKind::kSet) return 16;
  // The cost of a black box is unknown, so the input's size stands in for it.
  constexpr double kCostOfValue = 5e3;
  double cost = kCostOfValue * harness.space.size();
  for (const auto& model : harness.models) cost = std::max(cost, model->info().cost);
  return harness.device != "cpu" ? std::clamp(1e11 / cost, 4.0, 512.0)
                                 : std::clamp(6e8 / cost, 1.0, 64.0);
}

std::vector<InputPtr> InputsOf(std::span<const RootRef> roots) {
  std::vector<InputPtr> inputs;
  inputs.reserve(roots.size());
  for (const RootPtr root : roots)
    inputs.push_back(std::make_shared<Input>(root->values, Origin{root}));
  return inputs;
}

std::vector<InputPtr> InputsOf(std::span<const Entry> entries) {
  std::vector<InputPtr> inputs;
  for (const Entry& entry : entries) inputs.push_back(entry.input);
  return inputs;
}

BatchOutputs Runner::Run(const std::vector<InputPtr>& inputs, Taps taps) const {
  Request request{.taps = taps};
  for (const InputPtr& input : inputs) request.inputs.emplace_back(input->values);
  const ModelCall call(monitor, [&] {
    std::vector<Input> copies;
    copies.reserve(inputs.size());
    for (const InputPtr& input : inputs) copies.push_back(*input);
    return copies;
  });
  return RunModels(harness, request);
}

JudgedBatch Runner::Judge(const std::vector<InputPtr>& inputs,
                          const std::vector<Reference>& seeds) const {
  JudgedBatch judged{Run(inputs, seeds.empty() ? Taps::kDetailed : Taps::kNeurons)};
  for (size_t row = 0; row < inputs.size(); ++row) {
    const Matrix scores = ScoresOf(judged.outputs, row);
    const Reference seed = seeds.empty() ? harness.oracle->Refer(scores) : seeds[row];
    if (harness.oracle->Judge(scores, seed).kind == Verdict::Kind::kAgreement &&
        !judged.outputs.HasOtherFault(row))
      continue;
    const Input& input = *inputs[row];
    const ModelCall call(monitor, [&] { return std::vector{input}; });
    judged.doubtful[row] = seeds.empty() ? ConfirmSeed(harness, input.origin.root)
                                         : ConfirmFinding(harness, input, &seed);
  }
  return judged;
}

}  // namespace dxp::engine
