#include "harnesses/models/import/pytorch/kernel.h"

#include <ATen/ATen.h>

#include "corpus/base/space.h"
#include "harnesses/models/import/pytorch/operator.h"
#include "harnesses/models/import/pytorch/roles.h"

namespace dxp::pytorch {
namespace {

// A model that was exported for one input has that batch size written into its reshapes, its class
// token and its initial states. Comparing a call with the one that was recorded for one input shows
// where the batch lies, and so what to widen. The result is a guess, which ChooseBatching checks.

// Adapts the arguments of a call to a batch of `rows`.
using Widener = std::function<void(Stack& arguments, int64_t rows)>;

std::optional<int64_t> GrownAxis(const Shape& recorded, const at::Tensor& now) {
  if (now.dim() != std::ssize(recorded)) return std::nullopt;
  for (int64_t axis = 0; axis < now.dim(); ++axis) {
    if (now.size(axis) != recorded[axis]) return axis;
  }
  return std::nullopt;
}

// The axis of `to` that takes the batch, which lies on `axis` of `from`. It is an axis of size 1
// at the same place in the order of values, or else the one that the batch is merged into.
int64_t BatchAxis(const Shape& from, int64_t axis, const Shape& to) {
  const int64_t outside = Volume(Shape(from.begin(), from.begin() + axis));
  int64_t merged = 0;
  int64_t before = 1;
  for (int64_t i = 0; i < std::ssize(to); before *= to[i++]) {
    if (to[i] == 1 && before >= outside && before <= outside * from[axis]) return i;
    // Features are last, and the batch is not merged into them.
    if (before <= outside && i + 1 < std::ssize(to)) merged = i;
  }
  return merged;
}

at::Tensor Repeat(const at::Tensor& tensor, int64_t axis, int64_t rows) {
  if (axis >= tensor.dim() || tensor.size(axis) != 1) return tensor;
  Shape shape = tensor.sizes().vec();
  shape[axis] = rows;
  return tensor.expand(shape);
}

// Repeats a tensor, or each of a list.
c10::IValue RepeatAll(const c10::IValue& value, int64_t axis, int64_t rows) {
  if (value.isTensor()) return Repeat(value.toTensor(), axis, rows).contiguous();
  if (!value.isTensorList()) return value;
  std::vector<at::Tensor> tensors = value.toTensorVector();
  for (at::Tensor& tensor : tensors) tensor = Repeat(tensor, axis, rows).contiguous();
  return tensors;
}

Widener WidenShape(const Shape& from, const Shape& to, bool expands) {
  return [=](Stack& arguments, int64_t rows) {
    const std::optional<int64_t> axis = GrownAxis(from, arguments[0].toTensor());
    if (!axis || to.empty()) return;
    Shape shape = to;
    shape[expands ? *axis + to.size() - from.size() : BatchAxis(from, *axis, to)] *= rows;
    arguments[1] = shape;
  };
}

Widener WidenJoin(const std::vector<at::Tensor>& recorded) {
  std::vector<Shape> shapes;
  shapes.reserve(recorded.size());
  for (const at::Tensor& tensor : recorded) shapes.push_back(tensor.sizes().vec());
  return [shapes](Stack& arguments, int64_t rows) {
    const std::vector<at::Tensor> tensors = arguments[0].toTensorVector();
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (const std::optional<int64_t> axis = GrownAxis(shapes[i], tensors[i])) {
        arguments[0] = RepeatAll(arguments[0], *axis, rows);
        return;
      }
    }
  };
}

// Takes one real call for one input. Empty if the operator holds no shape.
Widener MakeWidener(const Operator& op, const Stack& arguments, const c10::IValue& result) {
  const std::string stem = op.Stem();
  if ((stem == "reshape" || stem == "expand") && arguments[1].isIntList()) {
    return WidenShape(arguments[0].toTensor().sizes().vec(), result.toTensor().sizes().vec(),
                      stem == "expand");
  }
  if ((stem == "cat" || stem == "concat" || stem == "stack") && arguments[0].isTensorList()) {
    return WidenJoin(arguments[0].toTensorVector());
  }
  if (const std::optional<size_t> state = op.Find("hx")) {
    return [state = *state, axis = stem.ends_with("_cell") ? 0 : 1](Stack& call, int64_t rows) {
      call[state] = RepeatAll(call[state], axis, rows);
    };
  }
  return {};
}

// Marks the place of a node's input among the arguments of its operator.
struct Slot : torch::CustomClassHolder {
  explicit Slot(size_t index) : input(index) {}
  size_t input;
};

Operator OutOfPlace(Operator op, Role role) {
  const bool elementwise = role == Role::kActivation || role == Role::kArithmetic;
  const auto plain = FindOperator("aten::" + op.Stem(), op.schema->overload_name());
  if (plain && plain->name != op.name &&
      plain->schema->arguments().size() == op.schema->arguments().size() &&
      (elementwise || role == Role::kIdentity || role == Role::kReshape)) {
    op.run = [run = plain->run](Stack& stack) {
      const at::ScalarType type = stack[0].toTensor().scalar_type();
      run(stack);
      stack[0] = stack[0].toTensor().to(type);
    };
  } else {
    op.run = [run = op.run](Stack& stack) {
      const at::Tensor copy = stack[0].toTensor().clone();
      stack[0] = copy;
      run(stack);
      stack = {copy};
    };
  }
  return op;
}

// Overrides what a file says about cuDNN, and keeps on the host what must be there.
Operator FitForGpu(Operator op) {
  std::vector<std::pair<size_t, c10::IValue>> settings;
  const auto set = [&](const char* name, const c10::IValue& value) {
    if (const auto place = op.Find(name)) settings.emplace_back(*place, value);
  };
  set("allow_tf32", false);
  set("benchmark", false);
  set("deterministic", true);
  // cuDNN's recurrent layers have a backward pass only in training mode, which else means dropout.
  if (op.Find("has_biases") && op.Find("train")) {
    set("train", true);
    set("dropout", 0.0);
  }
  const std::optional<size_t> lengths =
      op.Stem() == "_pack_padded_sequence" ? op.Find("lengths") : op.Find("batch_sizes");
  if (settings.empty() && !lengths) return op;
  op.run = [run = op.run, settings, lengths](Stack& stack) {
    if (stack[0].isTensor() && !stack[0].toTensor().is_cpu()) {
      for (const auto& [place, value] : settings) stack[place] = value;
      if (lengths && stack[*lengths].isTensor()) stack[*lengths] = stack[*lengths].toTensor().cpu();
    }
    run(stack);
  };
  return op;
}

// The form of an operator that is safe in our graph.
Operator MakeSafe(Operator op, const Stack& example, Role role) {
  const std::string stem = op.Stem();
  // Our tensors may be channels-last where the model's were not, and `view` would refuse them.
  if ((stem == "view" || stem == "_unsafe_view") && example[1].isIntList()) {
    return *FindOperator("aten::reshape", "");
  }
  if (stem == "view_as") return *FindOperator("aten::reshape_as", "");
  if (op.Writes(0)) op = OutOfPlace(op, role);
  if (stem == "round" && example[0].isTensor()) {
    op.run = [run = op.run](Stack& stack) {
      const at::Tensor given = stack[0].toTensor();
      run(stack);
      stack[0] = stack[0].toTensor().detach() + (given - given.detach()).nan_to_num(0);
    };
  }
  // oneDNN's LSTM writes out of bounds if the state is for another batch size than the input.
  if (const auto batch_first = op.Find("batch_first"); batch_first && stem == "lstm") {
    op.run = [run = op.run, axis = example[*batch_first].toBool() ? 0 : 1](Stack& stack) {
      for (const at::Tensor& state : stack[1].toTensorVector()) {
        if (state.size(1) != stack[0].toTensor().size(axis)) {
          throw Unsupported("its state is for another batch size");
        }
      }
      run(stack);
    };
  }
  // In training mode it updates its running statistics, which its schema does not tell.
  const auto training = op.Find("training");
  const auto mean = op.Find("running_mean");
  if (training && mean && example[*training].toBool()) {
    op.run = [run = op.run, at = *mean](Stack& stack) {
      for (c10::IValue& statistic : std::span(stack).subspan(at, 2)) {
        if (statistic.isTensor()) statistic = statistic.toTensor().clone();
      }
      run(stack);
    };
  }
  return op;
}

// Describes how a call rounds its result, and its arguments that are no tensors.
void Annotate(const Operator& op, const Stack& example, const c10::IValue& result, Node& node) {
  for (size_t i = 0; op.schema != nullptr && i < example.size(); ++i) {
    if (example[i].isScalar() || example[i].isString() || example[i].isIntList())
      node.attributes[op.schema->arguments().at(i).name()] = c10::str(example[i]);
  }
  if (result.isTensor() && result.toTensor().defined() &&
      at::isReducedFloatingType(result.toTensor().scalar_type()) && node.role != Role::kReshape)
    node.precision = result.toTensor().scalar_type();

  const std::string stem = op.Stem();
  const bool fake = stem.starts_with("fake_quantize");
  if (fake) node.unrounded = [](const Call& call) { return Stack{call.inputs[0]}; };
  if (example.size() < 5 ||
      (stem != "quantize_per_tensor" && stem != "fake_quantize_per_tensor_affine"))
    return;
  const auto number = [&](size_t i) {
    return (example[i].isTensor() ? example[i].toTensor().item() : example[i].toScalar()).toFloat();
  };
  const float scale = number(1);
  const float zero = number(2);
  if (fake) {
    node.grid = {scale, (number(3) - zero) * scale, (number(4) - zero) * scale};
    return;
  }
  node.grid = {1, number(3), number(4), scale, zero};
  node.unrounded = [=](const Call& call) {
    return Stack{(call.inputs[0].toTensor() / scale) + zero};
  };
}

Stack Fill(const Stack& pattern, const Call& call) {
  const auto fill = [&](const c10::IValue& leaf) -> c10::IValue {
    if (leaf.isDevice()) return call.device;
    if (!leaf.isCapsule()) return leaf;
    const c10::IValue& input = call.inputs[static_cast<const Slot&>(*leaf.toCapsule()).input];
    if (input.isDevice()) return call.device;
    const bool moves = !call.device.is_cpu() && input.isTensor() && input.toTensor().dim() > 0;
    return moves ? input.toTensor().to(call.device) : input;
  };
  Stack stack;
  stack.reserve(pattern.size());
  for (const c10::IValue& argument : pattern) stack.push_back(MapLeaves(argument, fill));
  return stack;
}

Stack Leaves(const Stack& values) {
  Stack leaves;
  for (const c10::IValue& value : values) {
    MapLeaves(value, [&](const c10::IValue& leaf) { return leaves.emplace_back(leaf); });
  }
  return leaves;
}

}  // namespace

LoweredCall LowerCall(const Operator& given, const Stack& arguments) {
  LoweredCall lowered;
  Stack pattern(arguments.size());
  // A dense node takes its data, its weight and then its bias.
  const size_t first = given.name == "aten::addmm" ? 1 : 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const size_t at = (first + i) % arguments.size();
    pattern[at] = MapLeaves(arguments[at], [&](const c10::IValue& leaf) {
      const SymbolPtr symbol = AsSymbol(leaf);
      if (!symbol) return leaf;
      lowered.inputs.push_back(symbol);
      return c10::IValue::make_capsule(c10::make_intrusive<Slot>(lowered.inputs.size() - 1));
    });
  }
  Call first_call;
  for (const SymbolPtr& input : lowered.inputs) first_call.inputs.push_back(input->value);
  const Stack example = Fill(pattern, first_call);
  const Role role = RoleOf(given, example);
  const Operator op = FitForGpu(MakeSafe(given, example, role));
  lowered.results = example;
  op.run(lowered.results);

  const c10::IValue result = lowered.results.empty() ? c10::IValue() : lowered.results[0];
  lowered.node = {.op = given.name,
                  .role = role,
                  .primitive = PrimitiveOf(op, example, result),
                  .random = op.random};
  Annotate(op, example, result, lowered.node);
  lowered.node.kernel = [run = op.run, pattern, widen = MakeWidener(op, example, result),
                         outputs = Leaves(lowered.results).size()](const Call& call) {
    Stack stack = Fill(pattern, call);
    if (call.widen > 1 && widen) widen(stack, call.widen);
    run(stack);
    stack = Leaves(stack);
    if (stack.size() != outputs) throw Unsupported("its number of results changed");
    return stack;
  };
  return lowered;
}

// Viewing a tensor of positions tells where each value goes, whatever the strides are.
Node WriteThrough(const View& view) {
  Node node{.name = view.node.name, .op = "write through " + view.node.op};
  node.kernel = [derive = view.node.kernel, output = view.output](Call call) {
    const at::Tensor whole = call.inputs.front().toTensor();
    const at::Tensor part = call.inputs.back().toTensor();
    call.inputs.front() =
        at::arange(whole.numel(), whole.options().dtype(at::kLong)).view(whole.sizes());
    const at::Tensor positions = derive(call)[output].toTensor();
    const at::Tensor values = part.expand(positions.sizes()).flatten();
    return Stack{whole.flatten().index_copy(0, positions.flatten(), values).view(whole.sizes())};
  };
  return node;
}

}  // namespace dxp::pytorch
