#include "harnesses/models/onnx/lowering.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "harnesses/models/onnx/builder.h"
#include "harnesses/models/onnx/file/structure.h"
#include "harnesses/models/onnx/operators/rounding.h"
#include "harnesses/models/onnx/passes/bias_fusion.h"
#include "harnesses/models/onnx/passes/real_units.h"

namespace dxp::onnx {
namespace {

void FindLacking(const File& file, const Body& body, const Names& wanted,
                 std::set<std::string>& lacking) {
  for (const FileNode* node : NeededNodes(body, wanted)) {
    std::vector<const Body*> inner = Subgraphs(*node);
    if (FindOperator(node->op) == nullptr) {
      const auto function = file.functions.find(node->op);
      if (function == file.functions.end()) {
        lacking.insert(node->op);
      } else {
        inner.push_back(&function->second);
      }
    }
    for (const Body* one : inner) FindLacking(file, *one, OutputNames(*one), lacking);
  }
}

Operand Cast(Builder& builder, const std::string& name, Operand value, Type type) {
  return builder.Emit(name, "Cast", {value}, {{{"to", static_cast<int64_t>(type)}}});
}

// Makes of our float32 input what the runtime gets. Integers stay floats, for their gradient.
Operand Admit(Builder& builder, const Declaration& declared) {
  const Operand input = builder.Variable(Type::kFloat);
  builder.graph().input = input.id;
  const TypeInfo& info = Info(declared.type);
  if (!info.whole()) return Cast(builder, declared.name, input, declared.type);
  Node node{declared.name, "Clip", Role::kIdentity};
  node.kernel = [&info](const Call& call) { return Results{Saturate(Inputs{call}[0], info)}; };
  return builder.Add(std::move(node), {input}, {declared.type})[0];
}

Operand Integers(Builder& builder, const Shape& values) {
  return builder.Constant({at::tensor(values), Type::kInt64});
}

Operand FillBatch(Builder& builder, Operand input, const Ports& ports) {
  if (ports.copies == 1) return input;
  Shape repeats(ports.input.shape.size(), 1);
  repeats[0] = ports.copies;
  return builder.Emit(ports.input.name, "Tile", {input, Integers(builder, repeats)});
}

Operand FirstRow(Builder& builder, Operand output, const Ports& ports) {
  if (ports.copies == 1) return output;
  return builder.Emit(ports.output().name, "Slice",
                      {output, Integers(builder, {0}), Integers(builder, {1})});
}

// Whether a branch or a loop is steered by the input's values, and not only by its shape.
bool BranchesOnValues(const Graph& graph) {
  std::set<ValueId> varying{graph.input};
  const auto varies = [&](ValueId id) { return varying.contains(id); };
  for (const Node& node : graph.nodes) {
    const size_t steering = node.op == "If" ? 1 : node.op == "Loop" ? 2 : 0;
    if (std::ranges::any_of(node.inputs | std::views::take(steering), varies)) return true;
    if (node.op == "Shape" || node.op == "Size") continue;
    if (std::ranges::any_of(node.inputs, varies)) {
      varying.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return false;
}

}  // namespace

void RequireOperators(const File& file, const Names& wanted) {
  std::set<std::string> lacking;
  FindLacking(file, file.main, wanted, lacking);
  if (lacking.empty()) return;
  throw Unsupported(fmt::format("we lack the operator{} {}", lacking.size() > 1 ? "s" : "",
                                fmt::join(lacking, ", ")));
}

Graph LowerFile(const File& file, const Ports& ports) {
  const std::string& name = ports.output().name;
  RequireOperators(file, {name});
  Builder builder(file);
  Scope scope;
  scope.values[ports.input.name] = FillBatch(builder, Admit(builder, ports.input), ports);
  for (const auto& [input, literal] : ports.fixed) scope.values[input] = builder.Constant(literal);
  Operand output = FirstRow(builder, builder.Lower(file.main, scope, {name})[0], ports);
  if (const std::optional<double> scale = ports.output().scale) {
    const auto scalar = [&](double value) { return builder.Constant({at::scalar_tensor(value)}); };
    output = builder.Emit(name, "DequantizeLinear",
                          {output, scalar(*scale), scalar(ports.output().zero_point)});
  }
  builder.graph().output = Cast(builder, name, output, Type::kFloat).id;
  KeepRealUnits(builder.graph());
  FuseBiases(builder.graph());
  builder.graph().branches = BranchesOnValues(builder.graph());
  return std::move(builder.graph());
}

}  // namespace dxp::onnx
