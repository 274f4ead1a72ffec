#include "harnesses/models/graph/objectives.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include "harnesses/models/api/engine.h"

namespace dxp::inline graph {
namespace {

using Kind = Objective::Kind;

bool ReadsPositions(Kind kind) { return kind == Kind::kPosition || kind == Kind::kLargest; }

void Mark(const Objective& term, const TappedLayer* tapped, std::span<float> marks) {
  if (term.kind == Kind::kLargest) {
    std::ranges::fill(marks, term.weight);
  } else if (term.kind == Kind::kProbability || (term.kind == Kind::kLead && term.rival < 0)) {
    marks[term.index] = term.weight;
  } else {
    Weigh(term, tapped != nullptr ? &tapped->layer : nullptr, marks, marks);
  }
}

}  // namespace

BatchObjectives::BatchObjectives(std::span<const Objective> objectives,
                                 const std::vector<TappedLayer>& layers, int64_t batch,
                                 int64_t classes) {
  const auto layer_of = [&](int neuron) {
    return &*std::ranges::partition_point(
        layers, [&](const TappedLayer& one) { return one.layer.first + one.layer.size <= neuron; });
  };
  for (size_t row = 0; row < objectives.size(); ++row) {
    int depth = 0;
    for (const Objective* term = &objectives[row]; term != nullptr; term = term->plus) {
      const TappedLayer* tapped = term->of_scores() ? nullptr : layer_of(term->index);
      const int64_t width = tapped == nullptr
                                ? std::max<int64_t>(classes, std::ssize(term->weights))
                                : int64_t{tapped->layer.size} *
                                      (ReadsPositions(term->kind) ? tapped->layer.positions : 1);
      at::Tensor& marks =
          marks_[{term->kind, tapped, depth++, term->kind == Kind::kLargest ? term->detail : 0}];
      if (!marks.defined()) marks = at::zeros({batch, width}, at::kFloat);
      Mark(*term, tapped, {marks.data_ptr<float>() + (row * width), static_cast<size_t>(width)});
    }
  }
}

std::vector<at::Tensor*> BatchObjectives::uploads() {
  std::vector<at::Tensor*> tensors;
  tensors.reserve(marks_.size());
  for (auto& [group, marks] : marks_) tensors.push_back(&marks);
  return tensors;
}

at::Tensor BatchObjectives::Read(const Group& group, const Trace& trace, const at::Tensor& scores) {
  if (group.layer == nullptr) return scores;
  const at::Tensor before = group.layer->before.View(trace, scores.size(0));
  if (group.kind == Kind::kPeak) return before.amax(2);
  if (ReadsPositions(group.kind)) return before.flatten(1);
  const at::Tensor mean = group.layer->after.View(trace, scores.size(0)).mean(2);
  return group.kind == Kind::kMean ? mean : mean + (kDriveLeak * before.mean(2));
}

at::Tensor BatchObjectives::Slopes(const Group& group, const at::Tensor& marks,
                                   const at::Tensor& values) {
  if (group.kind == Kind::kLead) {
    // Where the rival is named, the marks add up to 0 already.
    const at::Tensor best = values.masked_fill(marks != 0, -INFINITY).argmax(1, /*keepdim=*/true);
    return marks.scatter_add(1, best, -marks.sum(1, /*keepdim=*/true));
  }
  if (group.kind == Kind::kProbability) {
    // The others are summed apart, since 1 less a probability near 1 has no digits left.
    const at::Tensor all = values.softmax(1);
    const at::Tensor others = all.masked_fill(marks != 0, 0);
    return (marks * all).sum(1, /*keepdim=*/true) *
           at::where(marks != 0, others.sum(1, /*keepdim=*/true), -others);
  }
  if (group.kind != Kind::kLargest) return marks;
  const at::Tensor places = std::get<1>(
      values.nan_to_num(-INFINITY).topk(std::min<int64_t>(group.count, values.size(1)), 1));
  return marks * at::zeros_like(marks).scatter_(1, places, 1);
}

// Rows do not depend on each other, so one backward pass serves a different objective in each.
BatchObjectives::Result BatchObjectives::Differentiate(const Trace& trace, const at::Tensor& rows,
                                                       const at::Tensor& scores) const {
  Result result{at::zeros({rows.size(0), 1}, rows.options())};
  std::vector<at::Tensor> outputs;
  std::vector<at::Tensor> weights;
  for (const auto& [group, usual] : marks_) {
    const at::Tensor read = Read(group, trace, scores);
    // The scores of a long input or a crowded picture are more than usual.
    const at::Tensor marks = usual.size(1) == read.size(1)
                                 ? usual
                                 : at::constant_pad_nd(usual, {0, read.size(1) - usual.size(1)});
    const at::Tensor values = read.detach().to(at::kFloat);
    const at::Tensor slopes = Slopes(group, marks, values);
    const at::Tensor terms =
        group.kind == Kind::kProbability ? marks * values.softmax(1) : slopes * values;
    result.values += terms.masked_fill((group.kind == Kind::kProbability ? marks : slopes) == 0, 0)
                         .sum(1, /*keepdim=*/true);
    if (!read.requires_grad()) continue;
    outputs.push_back(read);
    weights.push_back(slopes.to(read.scalar_type()));
  }
  if (!outputs.empty()) {
    result.gradients = torch::autograd::grad(outputs, {rows}, weights, /*retain_graph=*/false,
                                             /*create_graph=*/false, /*allow_unused=*/true)[0];
  }
  result.gradients =
      result.gradients.defined() ? result.gradients.nan_to_num(0, 0, 0) : at::zeros_like(rows);
  return result;
}

}  // namespace dxp::inline graph
