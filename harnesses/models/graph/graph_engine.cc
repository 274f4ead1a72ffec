#include "harnesses/models/graph/graph_engine.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <array>
#include <bit>

#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/objectives.h"
#include "harnesses/models/graph/reduction_kernels.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/graph/vector_layers.h"

namespace dxp::inline graph {
namespace {

// Finds the axis on which the batch lies, given the same inputs run together and one by one.
bool AlignTap(Tap& tap, const Trace& together, const std::vector<Trace>& alone, double tolerance) {
  const auto rows = std::ssize(alone);
  const at::Tensor& one = alone[0][tap.value].toTensor();
  const at::Tensor& all = together[tap.value].toTensor();
  if (all.dim() != one.dim() || all.numel() != rows * one.numel()) return false;
  for (int64_t axis = 0; axis < all.dim(); ++axis) {
    if (all.size(axis) != one.size(axis)) tap.batch_axis = axis;
  }
  if (tap.batch_axis == tap.channel_axis) return false;
  std::vector<at::Tensor> means;
  means.reserve(alone.size());
  for (const Trace& trace : alone) means.push_back(tap.View(trace, 1).mean(2));
  for (const bool inner : {false, true}) {
    tap.batch_is_inner = inner;
    if (Agree(at::cat(means), tap.View(together, rows).mean(2), tolerance)) return true;
  }
  return false;
}

// oneDNN and cuDNN plan anew for every batch size, so sizes are rounded up to one of a few.
int64_t PaddedSize(int64_t rows) {
  const auto step = std::max<int64_t>(1, std::bit_floor(static_cast<uint64_t>(rows)) / 4);
  return (rows + step - 1) / step * step;
}

// Each is inputs x neurons.
struct Summary {
  at::Tensor means;
  at::Tensor least;
  at::Tensor most;
};

// ATen's reductions take three slow passes over a map with its channels last.
Summary Summarise(const at::Tensor& view) {
  if (view.size(2) == 1) return {view.squeeze(2), view.squeeze(2), view.squeeze(2)};
  if (!view.is_cpu() || view.scalar_type() != at::kFloat || !view.transpose(1, 2).is_contiguous())
    return {view.mean(2), view.amin(2), view.amax(2)};
  const at::Tensor all = at::empty({3, view.size(0), view.size(1)}, at::kFloat);
  for (int64_t row = 0; row < view.size(0); ++row) {
    const auto place = [&](int figure) {
      return all.data_ptr<float>() + (((figure * view.size(0)) + row) * view.size(1));
    };
    SummariseChannels(view.data_ptr<float>() + (row * view.size(1) * view.size(2)), view.size(2),
                      view.size(1), place(0), place(1), place(2));
  }
  return {all[0], all[1], all[2]};
}

}  // namespace

Batching ChooseBatching(const Graph& graph, const at::Tensor& inputs, int64_t rows,
                        std::vector<TappedLayer>& layers) {
  if (graph.branches || rows == 1) return Batching::kOneByOne;
  std::vector<ValueId> wanted{graph.output};
  for (const TappedLayer& layer : layers) {
    wanted.insert(wanted.end(), {layer.before.value, layer.after.value});
  }
  std::vector<Trace> alone;
  std::vector<at::Tensor> outputs;
  for (const at::Tensor& input : inputs.chunk(rows)) {
    alone.push_back(RunFor(graph, wanted, input, 1));
    outputs.push_back(alone.back()[graph.output].toTensor().flatten());
  }
  // A last-bit difference between batch sizes can move a rounded value by a whole step.
  const double tolerance = graph.approximate ? 3e-2 : 1e-4;
  // That tolerance would also hide a quantisation range that the whole batch shares. Widening
  // keeps the inputs' ranges apart, so it goes first there.
  std::array order{Batching::kNative, Batching::kWidened};
  if (graph.approximate) std::ranges::reverse(order);
  for (const Batching batching : order) {
    Trace together;
    try {
      together = RunFor(graph, wanted, inputs, batching == Batching::kWidened ? rows : 1);
    } catch (const Unsupported&) {
      continue;
    }
    if (!Agree(at::cat(outputs), together[graph.output].toTensor().flatten(), tolerance)) continue;
    if (std::ranges::all_of(layers, [&](TappedLayer& layer) {
          return AlignTap(layer.before, together, alone, tolerance) &&
                 AlignTap(layer.after, together, alone, tolerance);
        })) {
      return batching;
    }
  }
  return Batching::kOneByOne;
}

GraphEngine::GraphEngine(Graph graph, Preprocessor preprocessor, const at::Tensor& probes,
                         const ModelSpec& spec, OutputKind outputs, const Options& options)
    : graph_(std::move(graph)),
      preprocessor_(std::move(preprocessor)),
      scores_(graph_.output),
      outputs_(outputs),
      scores_kind_(outputs) {
  const at::NoGradGuard no_gradients;
  Simplify(graph_);
  MoveWeights(graph_, at::kCPU);
  const at::Tensor first = preprocessor_(probes.narrow(0, 0, 1));
  std::vector<ValueId> ends{graph_.output};
  if (const Node* softmax = FinalSoftmax(graph_)) ends.push_back(softmax->inputs[0]);
  Trace trace;
  if (options.vector_layers && std::ranges::any_of(graph_.nodes, IsVectorLayer)) {
    std::vector<Node> plain = graph_.nodes;
    UseVectorLayers(graph_);
    try {
      trace = RunForShapes(graph_, ends, first);
      on_vector_layers_ = true;
    } catch (const Unsupported&) {
      graph_.nodes = std::move(plain);  // Some node may not take a map with its channels last.
    }
  }
  if (!on_vector_layers_) trace = RunForShapes(graph_, ends, first);
  layers_ = FindLayers(graph_, trace, spec.layers);
  if (options.large_in_batches || CountMultiplyAdds(graph_, trace) < kLargeCost)
    batching_ = ChooseBatching(graph_, preprocessor_(probes), probes.size(0), layers_);
  if (!batches()) *most_rows_ = 1;
  if (spec.every_position) SpreadPositions(layers_);

  // Logits keep their gradient where a probability has rounded to 0 or 1.
  const Node* softmax = FinalSoftmax(graph_);
  if (softmax != nullptr && outputs == OutputKind::kProbabilities) {
    const at::Tensor logits = trace[softmax->inputs[0]].toTensor().flatten();
    if (Agree(trace[graph_.output].toTensor().flatten(), logits.softmax(0), 1e-2)) {
      scores_ = softmax->inputs[0];
      scores_kind_ = OutputKind::kLogits;
    }
  }
  classes_ = ToScores(trace[scores_].toTensor().reshape({1, -1}), scores_kind_).size(1);
  if (options.trace != nullptr) *options.trace = std::move(trace);
}

GraphEngine GraphEngine::On(at::Device device) const {
  GraphEngine copy = *this;
  copy.device_ = device;
  copy.on_vector_layers_ = false;
  copy.most_rows_ = std::make_shared<std::atomic<size_t>>(most_rows_->load());
  copy.preprocessor_.MoveTo(device);
  MoveWeights(copy.graph_, device);
  return copy;
}

Trace GraphEngine::TraceOne(std::span<const float> input) const {
  const at::NoGradGuard no_gradients;
  return RunAll(graph_, preprocessor_(Stack({&input, 1})));
}

Response GraphEngine::Run(const Request& request) const {
  return RunInParts(request, *most_rows_, [&](const Request& part) {
    try {
      return RunBatch(part);
    } catch (const c10::OutOfMemoryError&) {
      throw std::bad_alloc();
    }
  });
}

Response GraphEngine::RunBatch(const Request& request) const {
  const bool differentiate = !request.objectives.empty();
  const at::AutoGradMode mode(differentiate);
  std::vector<std::span<const float>> inputs = request.inputs;
  const int64_t batch = on_vector_layers_ ? std::ssize(inputs) : PaddedSize(std::ssize(inputs));
  inputs.resize(batch, request.inputs[0]);
  at::Tensor rows = Stack(inputs);
  BatchObjectives objectives(request.objectives, layers_, batch, classes_);
  std::vector<at::Tensor*> uploads = objectives.uploads();
  uploads.insert(uploads.begin(), &rows);
  UseOwnStream(device_);
  Upload(uploads, device_);
  rows.requires_grad_(differentiate);

  std::vector<ValueId> wanted{scores_};
  const bool aims_within = std::ranges::any_of(request.objectives, [](const Objective& one) {
    return !one.of_scores() || one.plus != nullptr;
  });
  for (const TappedLayer& layer : layers_) {
    if (aims_within || request.taps != Taps::kNone) wanted.push_back(layer.after.value);
    if (aims_within || request.taps == Taps::kDetailed) wanted.push_back(layer.before.value);
  }
  const Trace trace =
      RunFor(graph_, wanted, preprocessor_(rows), batching_ == Batching::kWidened ? batch : 1);
  const at::Tensor scores = ToScores(trace[scores_].toTensor().reshape({batch, -1}), scores_kind_);

  Response response;
  Matrix values;
  Downloads downloads(std::ssize(request.inputs));
  downloads.Add(scores, response.scores);
  if (request.taps != Taps::kNone && !layers_.empty())
    ReadTaps(trace, batch, request.taps, downloads, response);
  if (differentiate) {
    const BatchObjectives::Result result = objectives.Differentiate(trace, rows, scores);
    downloads.Add(result.values, values);
    downloads.Add(result.gradients, response.gradients);
  }
  downloads.Finish();
  response.objectives = std::move(values.data);
  return response;
}

void GraphEngine::ReadTaps(const Trace& trace, int64_t batch, Taps taps, Downloads& downloads,
                           Response& response) const {
  const at::NoGradGuard no_gradients;
  std::vector<at::Tensor> means;
  std::vector<at::Tensor> scaled;
  std::vector<at::Tensor> drives;
  std::vector<at::Tensor> peaks;
  for (const TappedLayer& layer : layers_) {
    const Summary after = Summarise(layer.after.View(trace, batch));
    const at::Tensor low = after.least.amin(1, /*keepdim=*/true);
    const at::Tensor range = after.most.amax(1, /*keepdim=*/true) - low;
    means.push_back(after.means);
    scaled.push_back(((means.back() - low) / range).masked_fill((range > 0).logical_not(), 0));
    if (taps != Taps::kDetailed) continue;
    const Summary before = layer.before.value == layer.after.value
                               ? after
                               : Summarise(layer.before.View(trace, batch));
    drives.push_back(after.means + (kDriveLeak * before.means));
    peaks.push_back(before.most);
  }
  downloads.Add(at::cat(means, 1), response.neurons);
  downloads.Add(at::cat(scaled, 1), response.scaled);
  if (taps != Taps::kDetailed) return;
  downloads.Add(at::cat(drives, 1), response.drives);
  downloads.Add(at::cat(peaks, 1), response.peaks);
}

}  // namespace dxp::inline graph
