// A recurrent layer counts as a dense one: its neurons are the hidden units of each direction.
#include <ATen/ATen.h>

#include "harnesses/models/onnx/builder.h"
#include "harnesses/models/onnx/operators/families.h"
#include "harnesses/models/onnx/operators/recurrent_cells.h"

namespace dxp::onnx {
namespace {

using at::Tensor;

enum Input { kData, kWeight, kRecurrence, kBias, kLengths, kFirstState, kPeepholes = 7 };

struct Recurrence {
  State (Cell::*step)(const Tensor&, const State&) const;
  size_t states;
  Cell settings;  // With the activations of all directions.
  int64_t directions;
  bool reversed;  // Whether the last direction runs from the end.
  bool batch_first;

  Cell CellFor(Inputs in, int64_t direction) const {
    Cell cell = settings;
    const auto first = cell.activations.begin();
    cell.activations.erase(first, first + (direction * std::ssize(cell.activations) / directions));
    cell.weight = in[kRecurrence][direction];
    cell.bias = in.Has(kBias) ? in[kBias][direction].view({2, -1})[1]
                              : cell.weight.new_zeros({cell.weight.size(0)});
    if (in.Has(kPeepholes)) cell.peepholes = in[kPeepholes][direction];
    return cell;
  }

  // The hidden states as steps x batch x units, then the last state.
  State Run(Inputs in, int64_t direction) const {
    const Cell cell = CellFor(in, direction);
    const Tensor data = batch_first ? in[kData].transpose(0, 1) : in[kData];
    const Tensor bias = in.Has(kBias) ? in[kBias][direction].view({2, -1})[0] : Tensor();
    std::vector<Tensor> steps = at::linear(data, in[kWeight][direction], bias).unbind();
    State state(states, data.new_zeros({data.size(1), cell.weight.size(1)}));
    for (size_t i = 0; i < states; ++i) {
      if (!in.Has(kFirstState + i)) continue;
      state[i] = in[kFirstState + i].select(batch_first ? 1 : 0, direction).expand_as(state[i]);
    }
    for (int64_t i = 0; i < std::ssize(steps); ++i) {
      const int64_t t = reversed && direction + 1 == directions ? std::ssize(steps) - 1 - i : i;
      const State next = (cell.*step)(steps[t], state);
      if (in.Has(kLengths)) {
        const Tensor live = in.Indices(kLengths, data).unsqueeze(1) > t;
        for (size_t s = 0; s < states; ++s) state[s] = at::where(live, next[s], state[s]);
        steps[t] = at::where(live, next[0], 0);
      } else {
        state = next;
        steps[t] = next[0];
      }
    }
    state.insert(state.begin(), at::stack(steps));
    return state;
  }

  // The layer's values with units last, then ONNX's outputs.
  Results operator()(const Call& call) const {
    std::vector<State> parts(states + 1);
    for (int64_t direction = 0; direction < directions; ++direction) {
      const State run = Run(Inputs{call}, direction);
      for (size_t i = 0; i <= states; ++i) parts[i].push_back(run[i]);
    }
    const Tensor units = at::cat(parts[0], 2);
    const Tensor sequence = units.unflatten(2, {directions, -1});
    Results results{units, batch_first ? sequence.transpose(0, 1) : sequence.transpose(1, 2)};
    for (size_t i = 1; i <= states; ++i) results.emplace_back(at::stack(parts[i], batch_first));
    return results;
  }
};

Cell ReadSettings(const Op& op, const Names& usual, int64_t directions) {
  Cell cell{.activations = op.Get("activations", usual),
            .clip = op.Float("clip", 0),
            .linear_before_reset = op.Flag("linear_before_reset"),
            .coupled = op.Flag("input_forget")};
  if (op.Has("activation_alpha") || op.Has("activation_beta")) op.Lack("activation parameters");
  for (const std::string& name : cell.activations) {
    if (!Cell::Knows(name)) op.Lack("the activation " + name);
  }
  if (cell.activations.size() == usual.size() && directions == 2) {
    const Names once = cell.activations;
    cell.activations.insert(cell.activations.end(), once.begin(), once.end());
  }
  return cell;
}

Operands Recur(const Op& op, decltype(Recurrence::step) step, size_t states,
               const Names& activations) {
  const std::string direction = op.String("direction", "forward");
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  Node node = op.node;
  node.kernel = Recurrence{step,
                           states,
                           ReadSettings(op, activations, directions),
                           directions,
                           direction != "forward",
                           op.Flag("layout")};
  const Operands outputs =
      op.builder.Add(std::move(node), op.inputs, std::vector(states + 2, op.input(0).type));
  return {outputs.begin() + 1, outputs.end()};
}

void Rnn(Op& op) { op.results = Recur(op, &Cell::Rnn, 1, {"Tanh"}); }

void Gru(Op& op) { op.results = Recur(op, &Cell::Gru, 1, {"Sigmoid", "Tanh"}); }

void Lstm(Op& op) { op.results = Recur(op, &Cell::Lstm, 2, {"Sigmoid", "Tanh", "Tanh"}); }

// The weights are dequantised. The runtime also rounds the inputs and states; we do not.
void DynamicQuantizeLstm(Op& op) {
  for (const size_t weight : {kWeight, kRecurrence}) {
    const size_t scale = 6 + (2 * weight);
    const auto by_gate = [&](size_t i) {
      const Operand shape = op.Constant(at::tensor(Shape{0, -1, 1}), Type::kInt64);
      return op.Emit("Reshape", {{op.input(i).id, Type::kFloat}, shape});
    };
    const Operand steps =
        op.Emit("Transpose", {{op.input(weight).id, Type::kFloat}}, {{{"perm", Shape{0, 2, 1}}}});
    op.inputs.at(weight) =
        op.Emit("Mul", {op.Emit("Sub", {steps, by_gate(scale + 1)}), by_gate(scale)});
  }
  op.inputs.resize(kPeepholes + 1);
  op.builder.graph().approximate = true;
  Lstm(op);
}

constexpr Operator kOperators[] = {
    {"GRU", Role::kDense, Gru},
    {"LSTM", Role::kDense, Lstm},
    {"RNN", Role::kDense, Rnn},
    {"com.microsoft.DynamicQuantizeLSTM", Role::kDense, DynamicQuantizeLstm},
};

}  // namespace

Family RecurrentOperators() { return kOperators; }

}  // namespace dxp::onnx
