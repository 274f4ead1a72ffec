#include "harnesses/models/onnx/builder.h"

#include <ATen/ATen.h>

#include "corpus/error.h"
#include "harnesses/models/onnx/file/structure.h"
#include "harnesses/models/onnx/layer_names.h"
#include "harnesses/models/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

Attributes Resolve(const Attributes& attributes, const Attributes& arguments) {
  Attributes resolved;
  for (const auto& [name, value] : attributes.values) {
    const auto* reference = std::get_if<Reference>(&value);
    if (reference == nullptr) {
      resolved.values[name] = value;
    } else if (arguments.Has(reference->name)) {
      resolved.values[name] = arguments.values.at(reference->name);
    }
  }
  return resolved;
}

// Kernels compute in float32. Where the file says half, the result is then rounded as it says.
void RoundHalves(Node& node, const std::vector<Type>& types) {
  if (node.role == Role::kReshape || node.role == Role::kIdentity || !Info(types[0]).half()) return;
  node.primitive = {};
  node.kernel = [kernel = std::move(node.kernel), type = Info(types[0]).stored](const Call& call) {
    Results results = kernel(call);
    if (results[0].isTensor()) results[0] = RoundToHalf(results[0].toTensor(), type);
    return results;
  };
}

int64_t Size(const c10::IValue& value) { return value.isTensor() ? value.toTensor().numel() : 0; }

}  // namespace

Operand Scope::Find(const std::string& name) const {
  if (name.empty()) return {};
  if (const auto found = values.find(name); found != values.end()) return found->second;
  if (outer == nullptr) throw BadFile("uses the value '{}', which nothing makes", name);
  return outer->Find(name);
}

Operand Builder::Constant(const Literal& literal) {
  graph_.approximate |= Info(literal.type).half();
  return {graph_.AddValue(literal.tensor), literal.type};
}

at::Tensor Builder::Known(Operand operand) const {
  if (!operand.given() || !graph_.IsConstant(operand.id)) return {};
  const c10::IValue& value = *graph_.constants[operand.id];
  return value.isTensor() ? value.toTensor() : at::Tensor();
}

Operands Builder::Lower(const Body& body, Scope& scope, const Names& wanted) {
  for (const auto& [name, literal] : body.initializers) {
    // One that we cannot read matters only to a node that takes it.
    scope.values[name] = {graph_.AddValue(literal.tensor), literal.type};
  }
  const auto find = [&](const Names& names) {
    Operands operands;
    for (const std::string& name : names) {
      if (operands.emplace_back(scope.Find(name)).given()) Info(operands.back().type);
    }
    return operands;
  };
  for (const FileNode* from : NeededNodes(body, wanted)) {
    FileNode node = *from;
    node.attributes = Resolve(from->attributes, scope.arguments);
    const Operands results = Lower(node, find(node.inputs), scope);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      if (i >= results.size() || !results[i].given()) {
        throw Unsupported(fmt::format("we lack output {} of {}", i, node.op));
      }
      scope.values[node.outputs[i]] = results[i];
    }
  }
  return find(wanted);
}

Operands Builder::Lower(const FileNode& from, const Operands& inputs, const Scope& scope) {
  const Operator* known = FindOperator(from.op);
  if (known == nullptr) return Inline(file_.functions.at(from.op), from, inputs);
  const Type type = inputs.empty() ? Type::kFloat : inputs[0].type;
  Op op{from.attributes,
        *this,
        scope,
        from.opset,
        inputs,
        Node{NameNode(from, known->role, scope.caller), from.op, known->role},
        std::vector(from.outputs.size(), type)};
  op.node.name_in_file = from.name;
  known->lower(op);
  if (!op.node.kernel) return op.results;
  if (op.node.role != known->role) op.node.name = NameNode(from, op.node.role, scope.caller);
  return Add(std::move(op.node), op.inputs, op.types);
}

Operands Builder::Inline(const Body& function, const FileNode& call, const Operands& inputs) {
  Scope scope{.arguments = call.attributes, .caller = NameNode(call, Role::kDense, "")};
  scope.arguments.values.insert(function.defaults.values.begin(), function.defaults.values.end());
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    scope.values[function.inputs[i].name] = i < inputs.size() ? inputs[i] : Operand();
  }
  return Lower(function, scope, OutputNames(function));
}

Operand Builder::Emit(const std::string& name, const std::string& op, const Operands& inputs,
                      const Attributes& attributes) {
  return EmitAll(name, op, inputs, attributes, 1).at(0);
}

Operands Builder::EmitAll(const std::string& name, const std::string& op, const Operands& inputs,
                          const Attributes& attributes, size_t outputs) {
  return Lower(FileNode{name, op, INT_MAX, {}, Names(outputs, name), attributes, name}, inputs,
               Scope());
}

Operands Builder::Add(Node node, const Operands& inputs, const std::vector<Type>& types) {
  if (types.empty()) throw BadFile("has a node {} with no output", node.name);
  Operands outputs;
  for (const Operand input : inputs) node.inputs.push_back(input.id);
  for (const Type type : types) {
    node.outputs.push_back(outputs.emplace_back(Variable(type)).id);
    graph_.approximate |= Info(type).half();
  }
  RoundHalves(node, types);
  if (std::ranges::all_of(node.inputs, [&](ValueId id) { return graph_.IsConstant(id); })) {
    Fold(node);
  } else {
    graph_.nodes.push_back(std::move(node));
  }
  return outputs;
}

void Builder::Fold(const Node& node) {
  Call call;
  int64_t largest = 0;
  for (const ValueId id : node.inputs) {
    call.inputs.push_back(id == kNoValue ? c10::IValue() : *graph_.constants[id]);
    largest = std::max(largest, Size(call.inputs.back()));
  }
  Results results;
  try {
    results = node.kernel(call);
  } catch (const BadFile&) {
    throw;
  } catch (const std::exception& error) {
    throw Unsupported(
        fmt::format("node {} ({}) failed: {}", node.name, node.op, FirstLine(error.what())));
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (i >= results.size()) throw Unsupported(fmt::format("we lack output {} of {}", i, node.op));
    grown_ += std::max<int64_t>(0, Size(results[i]) - largest);
    graph_.constants[node.outputs[i]] = std::move(results[i]);
  }
  if (grown_ > kMaxValues) throw BadFile("computes over {} values of constants", kMaxValues);
}

}  // namespace dxp::onnx
