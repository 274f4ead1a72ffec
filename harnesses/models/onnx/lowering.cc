#include "harnesses/models/onnx/lowering.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <set>

#include "harnesses/models/onnx/builder.h"
#include "harnesses/models/onnx/file/structure.h"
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
  node.kernel = [&info](const Call& call) {
    return Results{Inputs{call}[0].clamp(info.low, info.high)};
  };
  return builder.Add(std::move(node), {input}, {declared.type})[0];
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
  const std::string& name = ports.output.name;
  RequireOperators(file, {name});
  Builder builder(file);
  Scope scope;
  scope.values[ports.input.name] = Admit(builder, ports.input);
  for (const auto& [input, literal] : ports.fixed) scope.values[input] = builder.Constant(literal);
  Operand output = builder.Lower(file.main, scope, {name})[0];
  if (ports.scale) {
    const auto scalar = [&](double value) { return builder.Constant({at::scalar_tensor(value)}); };
    output = builder.Emit(name, "DequantizeLinear",
                          {output, scalar(*ports.scale), scalar(ports.zero_point)});
  }
  builder.graph().output = Cast(builder, name, output, Type::kFloat).id;
  KeepRealUnits(builder.graph());
  FuseBiases(builder.graph());
  return std::move(builder.graph());
}

}  // namespace dxp::onnx
