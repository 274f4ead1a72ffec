#include "harnesses/models/graph/batching.h"

#include <ATen/ATen.h>

#include <array>

#include "harnesses/models/scores.h"

namespace dxp {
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

}  // namespace

Batching ChooseBatching(const Graph& graph, const at::Tensor& inputs, int64_t rows,
                        std::vector<TappedLayer>& layers) {
  if (graph.branches) return Batching::kOneByOne;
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

}  // namespace dxp
