#include "harnesses/models/import/pytorch/recorder.h"

#include <ATen/ATen.h>

#include "harnesses/models/import/pytorch/kernel.h"
#include "harnesses/models/import/pytorch/roles.h"

namespace dxp::pytorch {
namespace {

constexpr int kMaxViewDepth = 1000;

void CheckCall(const Operator& op, const Stack& arguments) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (op.Writes(i)) throw Unsupported(fmt::format("{} writes to its argument {}", op.name, i));
  }
  for (const char* name : {"size", "output_size", "repeats"}) {
    const c10::IValue shape = op.Find(name) ? Concrete(arguments[*op.Find(name)]) : c10::IValue();
    if (shape.isIntList() && !IsSaneShape(shape.toIntVector())) {
      throw OverLimit(fmt::format("{} asks for more than {} values", op.name, kMaxTensorValues));
    }
  }
  if (!op.shaped_by_values) return;
  // Indexing has such a shape only with a mask.
  const bool indexes = op.name == "aten::index";
  for (const c10::IValue& argument : indexes ? arguments[1].toListRef() : arguments) {
    if (!DependsOnValues(argument)) continue;
    if (indexes && Concrete(argument).toTensor().scalar_type() != at::kBool) continue;
    throw Unsupported(fmt::format("the shape that {} gives depends on the input", op.name));
  }
}

bool SharesMemory(const c10::IValue& left, const c10::IValue& right) {
  return left.isTensor() && right.isTensor() && left.toTensor().has_storage() &&
         right.toTensor().has_storage() && left.toTensor().is_alias_of(right.toTensor());
}

void Assign(Symbol& target, const Symbol& source) {
  target.id = source.id;
  target.value = source.value;
  target.from_values = source.from_values;
}

}  // namespace

SymbolPtr Recorder::AddSymbol(const c10::IValue& value, bool constant, bool from_values) {
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    if (!IsSaneShape(tensor.sizes())) {
      throw OverLimit(fmt::format("a tensor has more than {} values", kMaxTensorValues));
    }
    if (tensor.is_quantized()) throw Unsupported("its quantised tensors have no gradient");
    if (at::isReducedFloatingType(tensor.scalar_type())) {
      graph_.approximate = true;
      graph_.precision = tensor.scalar_type();
    }
  }
  auto symbol = c10::make_intrusive<Symbol>();
  symbol->id = graph_.AddValue(constant ? std::optional(value) : std::nullopt);
  symbol->value = value;
  symbol->from_values = from_values;
  return symbol;
}

c10::IValue Recorder::Input(const at::Tensor& example, at::ScalarType type) {
  const SymbolPtr input = AddSymbol(example, /*constant=*/false, /*from_values=*/true);
  graph_.input = input->id;
  if (type == at::kFloat) return c10::IValue::make_capsule(input);
  const Node cast{
      .name = "input",
      .op = "aten::to",
      .role = Role::kIdentity,
      .kernel = [type](const Call& call) { return Stack{call.inputs[0].toTensor().to(type)}; },
      .precision = at::isReducedFloatingType(type) ? type : at::kFloat};
  return c10::IValue::make_capsule(RunAndAdd(cast, {input})[0]);
}

c10::IValue Recorder::Constant(const c10::IValue& value) {
  return MapLeaves(value, [&](const c10::IValue& leaf) {
    if (!leaf.isTensor() || !leaf.toTensor().defined()) return leaf;
    // Holding the tensor keeps its address from being used again.
    auto& [tensor, symbol] = constants_[leaf.unsafeToTensorImpl()];
    if (!symbol) {
      tensor = leaf.toTensor();
      if (!LiesInStorage(tensor)) throw OverLimit("a weight reaches beyond its data");
      symbol = AddSymbol(tensor.detach(), /*constant=*/true, /*from_values=*/false);
      if (tensor.scalar_type() == at::kChar && tensor.dim() > 1) MarkQuantized(graph_, symbol->id);
    }
    return c10::IValue::make_capsule(symbol);
  });
}

std::vector<SymbolPtr> Recorder::Add(Node node, const std::vector<SymbolPtr>& inputs,
                                     const Stack& results) {
  bool constant = !node.random;
  bool from_values = false;
  for (const SymbolPtr& input : inputs) {
    node.inputs.push_back(input->id);
    constant &= graph_.IsConstant(input->id);
    from_values |= input->from_values;
  }
  std::vector<SymbolPtr> outputs;
  for (const c10::IValue& result : results) {
    MapLeaves(result, [&](const c10::IValue& leaf) {
      outputs.push_back(AddSymbol(leaf, constant, from_values));
      node.outputs.push_back(outputs.back()->id);
      return leaf;
    });
  }
  if (constant && node.op.find("dequantize") != std::string::npos)
    MarkQuantized(graph_, node.inputs.at(0));
  if (constant) CarryRadii(graph_, node);
  if (!constant && !outputs.empty()) graph_.nodes.push_back(std::move(node));
  return outputs;
}

std::vector<SymbolPtr> Recorder::RunAndAdd(const Node& node, const std::vector<SymbolPtr>& inputs) {
  Call call;
  for (const SymbolPtr& input : inputs) call.inputs.push_back(input->value);
  return Add(node, inputs, node.kernel(call));
}

void Recorder::Refresh(Symbol& symbol) {
  if (!symbol.view) return;
  View& view = *symbol.view;
  Refresh(*view.inputs[0]);
  if (view.seen == view.inputs[0]->id) return;
  Assign(symbol, *RunAndAdd(view.node, view.inputs)[view.output]);
  view.seen = view.inputs[0]->id;
}

void Recorder::Write(Symbol& target, const Symbol& source) {
  Assign(target, source);
  if (!target.view) return;
  View& view = *target.view;
  if (view.node.role == Role::kIdentity) {
    Write(*view.inputs[0], source);
  } else {
    std::vector<SymbolPtr> inputs = view.inputs;
    inputs.push_back(c10::make_intrusive<Symbol>(source));
    Write(*view.inputs[0], *RunAndAdd(WriteThrough(view), inputs)[0]);
  }
  view.seen = view.inputs[0]->id;
}

Stack Recorder::Apply(const Operator& op, const Stack& arguments, const std::string& module,
                      bool leaf) {
  CheckCall(op, arguments);
  for (const c10::IValue& argument : arguments) {
    MapLeaves(argument, [&](const c10::IValue& value) {
      if (const SymbolPtr symbol = AsSymbol(value)) Refresh(*symbol);
      return value;
    });
  }
  auto [node, inputs, results] = LowerCall(op, arguments);
  const std::string stem = op.Stem() == "_convolution" ? "convolution" : op.Stem();
  node.name = module.empty() ? stem : (leaf ? module : module + "." + stem);
  graph_.approximate |= Quantises(op);
  const std::vector<SymbolPtr> outputs = Add(node, inputs, results);

  if (op.Writes(0)) {
    if (!AsSymbol(arguments[0])) throw Unsupported(op.name + " writes to a list");
    // An operator such as unsqueeze_ changes the tensor but not its memory.
    if (node.role == Role::kReshape) inputs[0]->view.reset();
    Write(*inputs[0], *outputs.at(0));
    return {arguments[0]};
  }
  size_t next = 0;
  const auto symbolise = [&](const c10::IValue& value) {
    const SymbolPtr& output = outputs[next++];
    output->from_values &= !IgnoresValues(op);
    const bool number = value.isScalar() && !graph_.IsConstant(output->id);
    if (!value.isTensor() && !number) return value;
    if (!inputs.empty() && SharesMemory(value, inputs[0]->value)) {
      const int depth = inputs[0]->view ? inputs[0]->view->depth + 1 : 1;
      if (depth > kMaxViewDepth) throw Unsupported("its views are nested too deeply");
      output->view = View{node, inputs, next - 1, inputs[0]->id, depth};
    }
    return c10::IValue::make_capsule(output);
  };
  for (c10::IValue& result : results) result = MapLeaves(result, symbolise);
  return results;
}

Graph Recorder::Finish(const Stack& outputs, size_t main) {
  for (const c10::IValue& output : outputs) {
    if (const SymbolPtr symbol = AsSymbol(output)) Refresh(*symbol);
  }
  graph_.output = AsSymbol(outputs[main])->id;
  const auto varies = [&](ValueId id) { return !graph_.IsConstant(id); };
  for (Node& node : graph_.nodes) {
    // A primitive has constant weights. A flatten may be told its shape, which changes nothing.
    const bool computed =
        node.inputs.size() > 1 && std::any_of(node.inputs.begin() + 1, node.inputs.end(), varies);
    if (computed && node.primitive.kind != Primitive::Kind::kFlatten) node.primitive = {};
  }
  return std::move(graph_);
}

}  // namespace dxp::pytorch
