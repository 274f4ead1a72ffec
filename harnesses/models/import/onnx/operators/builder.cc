#include "harnesses/models/import/onnx/operators/builder.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <ranges>

#include "corpus/base/error.h"
#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/onnx/file/onnx_file.h"
#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

// Cuts off each of the suffixes that is there, in their order.
std::string Without(std::string name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) {
      name.resize(name.size() - suffix.size());
    }
  }
  return name;
}

// TorchScript's exporter writes "/layer1/layer1.0/conv1/Conv": a numbered child repeats its parent.
std::string FromTorchScope(const std::string& name) {
  const size_t end = name.rfind('/');
  if (end == 0) return name.substr(1);
  std::string module;
  std::string parent;
  for (const auto part : std::string_view(name).substr(1, end - 1) | std::views::split('/')) {
    const std::string child(part.begin(), part.end());
    module += child.starts_with(parent + ".") ? child.substr(parent.size()) : "." + child;
    parent = child;
  }
  return module.empty() ? name : module.substr(1);
}

// TensorFlow writes "model/conv2d/Conv2D", and TFLite joins the nodes that it fused with ";".
// Of those, the bias belongs to the layer itself.
std::string FromTensorFlowScope(const std::string& name) {
  const size_t bias = (name + ";").find("/BiasAdd;");
  const size_t start = bias == std::string::npos ? 0 : name.rfind(';', bias) + 1;
  const std::string first = name.substr(start, name.find(';', start) - start);
  const size_t end = first.rfind('/');
  const std::string last = first.substr(end + 1);
  const bool is_call = !last.empty() && (std::isupper(last[0]) != 0 || last == "depthwise");
  return end != std::string::npos && is_call ? first.substr(0, end) : first;
}

// "fc1.weight" or "fc1_w_0", perhaps renamed by a quantiser or optimiser. Empty if none looks so.
std::string FromWeight(const FileNode& node) {
  for (const std::string& input : node.inputs | std::views::drop(1)) {
    std::string weight = Without(input, {"_DequantizeLinear_Output", "_quantized"});
    constexpr std::string_view kFolded = "ConvBnFusion_W_";
    if (weight.starts_with(kFolded)) weight.erase(0, kFolded.size());
    std::string module = Without(weight, {".weight", "_weight", "/kernel", "_w_0", ".w", "_w"});
    if (module != weight) return module;
  }
  return "";
}

// A node that can start a layer is named after its module ("layer1.0.conv1") as far as the file
// tells it. Any other keeps the file's name, by which a viewer finds it. `caller` names the
// function call that the node is in, if any.
std::string NameNode(const FileNode& node, Role role, const std::string& caller) {
  const bool layer = role == Role::kConvolution || role == Role::kDense || role == Role::kPool ||
                     role == Role::kSoftmax;
  const std::string given = node.name.empty() ? node.outputs.at(0) : node.name;
  if (!layer) return caller.empty() ? given : caller + "/" + given;
  if (!node.module.empty()) return node.module;
  const std::string name =
      Without(given, {"_QuantizeLinear_Input", "_quantized", "_quant", "_prequant"});
  if (name.starts_with('/')) return FromTorchScope(name);
  if (!caller.empty()) return caller;
  if (node.name.find('/') != std::string::npos) return FromTensorFlowScope(name);
  const bool weighted = role == Role::kConvolution || role == Role::kDense;
  const std::string module = weighted ? FromWeight(node) : "";
  return module.empty() ? name : module;
}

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
  if (node.role == Role::kReshape || !Info(types[0]).half()) return;
  node.precision = Info(types[0]).stored;
  if (node.role != Role::kIdentity) RoundResultToHalf(node, node.precision);
}

void NotePrecision(Graph& graph, Type type) {
  if (Info(type).half() && graph.precision != at::kBFloat16) graph.precision = Info(type).stored;
}

// Tensors and subgraphs are left out.
std::map<std::string, std::string> AsText(const Attributes& attributes) {
  std::map<std::string, std::string> texts;
  for (const auto& [name, value] : attributes.values) {
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (fmt::is_formattable<T>::value) texts[name] = fmt::format("{}", held);
        },
        value);
  }
  return texts;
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
    scope.values[name] = {graph_.AddValue(literal.tensor),
                          literal.strings.empty() ? literal.type : Type::kInt64};
  }
  const auto find = [&](const Names& names) {
    Operands operands;
    for (const std::string& name : names) {
      if (operands.emplace_back(scope.Find(name)).given())
        NotePrecision(graph_, operands.back().type);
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
  op.node.attributes = AsText(from.attributes);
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
  CarryRadii(graph_, node);
  if (grown_ > kMaxValues) throw BadFile("computes over {} values of constants", kMaxValues);
}

}  // namespace dxp::onnx
