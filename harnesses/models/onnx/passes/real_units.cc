#include "harnesses/models/onnx/passes/real_units.h"

#include <ATen/ATen.h>

#include <set>

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {
namespace {

struct Grid {
  double scale;
  double zero_point;

  bool operator==(const Grid&) const = default;
};

// A node's scale and zero point, if it is `op` and they are constant for the whole tensor.
std::optional<Grid> GridOf(const Graph& graph, const Node& node, const std::string& op) {
  if ((node.op != op && node.op != "com.microsoft." + op) || node.inputs.size() < 2) return {};
  std::array<double, 2> numbers{};
  for (size_t i = 1; i < std::min<size_t>(3, node.inputs.size()); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    const auto& constant = graph.constants[node.inputs[i]];
    if (!constant || constant->toTensor().numel() != 1) return {};
    numbers[i - 1] = constant->toTensor().item<double>();
  }
  return numbers[0] > 0 ? std::optional(Grid{numbers[0], numbers[1]}) : std::nullopt;
}

bool Selects(const Node& node) {
  static const std::set<std::string> kOperators = {"MaxPool", "Slice", "Gather", "Split", "Expand"};
  return node.role == Role::kReshape || kOperators.contains(node.op);
}

// Asks the quantising node for its range, which depends on a type that the graph no longer has.
void MakeRounding(const Graph& graph, Node& quantize, Grid grid) {
  Call call{{at::tensor({-INFINITY, INFINITY})}};
  for (size_t i = 1; i < quantize.inputs.size(); ++i) {
    const ValueId id = quantize.inputs[i];
    call.inputs.push_back(id == kNoValue ? c10::IValue() : *graph.constants[id]);
  }
  const std::vector<double> ends = ToReals(quantize.kernel(call)[0].toTensor());
  // A value that merely rounds to an end is not saturated: a black pixel keeps its gradient.
  constexpr double kSlack = 0.49;
  const double low = (ends[0] - grid.zero_point - kSlack) * grid.scale;
  const double high = (ends[1] - grid.zero_point + kSlack) * grid.scale;
  quantize.primitive = {.kind = Primitive::Kind::kRound,
                        .step = static_cast<float>(grid.scale),
                        .low = static_cast<float>(low),
                        .high = static_cast<float>(high)};
  quantize.kernel = [=](const Call& given) {
    const at::Tensor result = at::hardtanh(Inputs{given}[0], low, high);
    result.detach().div_(grid.scale).round_().mul_(grid.scale);
    return Results{result};
  };
}

class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph), readers_(graph.constants.size()) {
    for (Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) readers_[id].push_back(&node);
      }
    }
  }

  void Merge(Node& node) {
    const std::optional<Grid> grid = GridOf(graph_, node, "QuantizeLinear");
    std::vector<Node*> undoers;
    if (!grid || !FindUndoers(node.outputs[0], *grid, undoers)) return;
    MakeRounding(graph_, node, *grid);
    node.inputs.resize(1);
    for (Node* undoer : undoers) Bypass(*undoer);
  }

 private:
  // False if anything reads the integers themselves.
  bool FindUndoers(ValueId start, Grid grid, std::vector<Node*>& undoers) const {
    for (std::vector<ValueId> open{start}; !open.empty();) {
      const ValueId value = open.back();
      open.pop_back();
      if (value == graph_.output) return false;
      for (Node* reader : readers_[value]) {
        if (reader->inputs[0] != value || std::ranges::count(reader->inputs, value) > 1)
          return false;
        if (GridOf(graph_, *reader, "DequantizeLinear") == grid) {
          undoers.push_back(reader);
        } else if (Selects(*reader) && (reader->op == "Split" || reader->outputs.size() == 1)) {
          open.insert(open.end(), reader->outputs.begin(), reader->outputs.end());
        } else if (reader->op != "Shape") {
          return false;
        }
      }
    }
    return true;
  }

  void Bypass(Node& node) {
    const ValueId output = node.outputs[0];
    for (Node* reader : readers_[output])
      std::ranges::replace(reader->inputs, output, node.inputs[0]);
    if (graph_.output == output) graph_.output = node.inputs[0];
    node.outputs.clear();
  }

  Graph& graph_;
  std::vector<std::vector<Node*>> readers_;
};

}  // namespace

void KeepRealUnits(Graph& graph) {
  Merger merger(graph);
  for (Node& node : graph.nodes) merger.Merge(node);
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

}  // namespace dxp::onnx
