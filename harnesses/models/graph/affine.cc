#include "harnesses/models/graph/affine.h"

#include "corpus/base/text.h"

namespace dxp::inline graph {

bool IsAffine(const Graph& graph, const Node& node) {
  const std::string op = Lower(node.op);
  const std::string stem = op.substr(op.rfind(':') + 1);
  constexpr std::array kArithmetic = {"add", "sub", "mul", "div"};
  return (stem.find("batch") != std::string::npos ||
          std::ranges::count(kArithmetic, stem.substr(0, stem.find_first_of("._"))) > 0) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return graph.IsConstant(id); });
}

// Its answers to two constant inputs tell what it does.
Affine ProbeAffine(const Node& node, const Trace& trace) {
  Call call;
  for (const ValueId id : node.inputs)
    call.inputs.push_back(id == kNoValue ? c10::IValue() : trace[id]);
  const auto answer = [&](float value) {
    call.inputs[0] = at::full_like(call.inputs[0].toTensor(), value);
    return RunNode(node, call)[0].toTensor();
  };
  constexpr float kLarge = 1024;  // So that a shift costs the scale no digits.
  const at::Tensor shifts = answer(0);
  return {(answer(kLarge) - shifts) / kLarge, shifts};
}

at::Tensor BiasOf(const Node& node, const Trace& trace, int64_t units) {
  const bool given =
      node.inputs.size() > 2 && node.inputs[2] != kNoValue && trace[node.inputs[2]].isTensor();
  return given ? at::zeros({units}) + trace[node.inputs[2]].toTensor().flatten()
               : at::zeros({units});
}

}  // namespace dxp::inline graph
