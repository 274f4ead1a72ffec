#include "harnesses/models/twins/lazy_run.h"

#include <ATen/ATen.h>

#include <ranges>

#include "harnesses/models/scores.h"

namespace dxp {

LazyRun::LazyRun(const BoundModel& model, std::span<const float> input)
    : engine_(*model.graph()), values_(engine_.graph().constants) {
  const at::Tensor admitted = model.GraphInput(input);
  values_[engine_.graph().input] = admitted;
  device_ = admitted.device();
}

void LazyRun::SetExit(const Segment& segment, const at::Tensor& view) {
  values_[segment.exit.value] = segment.Unview(view);
}

at::Tensor LazyRun::Get(ValueId value) {
  const at::NoGradGuard no_gradients;
  const std::vector<Node>& nodes = engine_.graph().nodes;
  std::vector<bool> wanted(values_.size());
  wanted[value] = true;
  const auto missing = [&](ValueId id) { return id != kNoValue && wanted[id] && !values_[id]; };
  std::vector<size_t> needed;
  for (size_t index = nodes.size(); index-- > 0;) {
    if (std::ranges::none_of(nodes[index].outputs, missing)) continue;
    needed.push_back(index);
    for (const ValueId id : nodes[index].inputs) {
      if (id != kNoValue) wanted[id] = true;
    }
  }
  for (const size_t index : std::views::reverse(needed)) {
    const Node& node = nodes[index];
    Call call{.device = device_};
    for (const ValueId id : node.inputs)
      call.inputs.push_back(id == kNoValue ? c10::IValue() : *values_[id]);
    std::vector<c10::IValue> results =
        bypassed_.contains(index) ? call.inputs : RunNode(node, call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      if (id != kNoValue && !values_[id]) values_[id] = std::move(results[i]);
    }
  }
  return values_[value]->toTensor();
}

Values LazyRun::Scores() {
  return ToMatrix(ToScores(Get(engine_.scores()).reshape({1, -1}), engine_.scores_kind()), 1).data;
}

}  // namespace dxp
