// A recurrent layer counts as a dense one: its neurons are the hidden units of each direction.

#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {
namespace {

// One step of a recurrent layer in one direction.

// The hidden state, then an LSTM's cell state. Each is batch x units.
using State = std::vector<at::Tensor>;

struct Cell {
  at::Tensor weight;  // For the hidden state: gates x units.
  at::Tensor bias;
  at::Tensor peepholes;
  Names activations;
  double clip = 0;  // 0 for none.
  bool linear_before_reset = false;
  bool coupled = false;  // Whether the forget gate is one minus the input gate.

  // `driven` is the input's share of the gates, with its bias.
  State Rnn(const at::Tensor& driven, const State& state) const;
  State Gru(const at::Tensor& driven, const State& state) const;
  State Lstm(const at::Tensor& driven, const State& state) const;

  static bool Knows(const std::string& activation);

 private:
  at::Tensor Activate(size_t which, const at::Tensor& gate) const;
};

using at::Tensor;

const std::map<std::string, Tensor (*)(const Tensor&)> kActivations = {
    {"HardSigmoid", [](const Tensor& x) { return ((x * 0.2) + 0.5).clamp(0, 1); }},
    {"Relu", at::relu},
    {"Sigmoid", at::sigmoid},
    {"Softplus", [](const Tensor& x) { return at::softplus(x); }},
    {"Softsign", [](const Tensor& x) { return x / (x.abs() + 1); }},
    {"Tanh", at::tanh},
};

bool Cell::Knows(const std::string& activation) { return kActivations.contains(activation); }

Tensor Cell::Activate(size_t which, const Tensor& gate) const {
  return kActivations.at(activations.at(which))(clip > 0 ? gate.clamp(-clip, clip) : gate);
}

State Cell::Rnn(const Tensor& driven, const State& state) const {
  return {Activate(0, driven + at::linear(state[0], weight, bias))};
}

State Cell::Gru(const Tensor& driven, const State& state) const {
  const int64_t split = 2 * state[0].size(1);
  const Tensor gates =
      Activate(0, driven.slice(1, 0, split) +
                      at::linear(state[0], weight.slice(0, 0, split), bias.slice(0, 0, split)));
  const Tensor update = gates.slice(1, 0, split / 2);
  const Tensor reset = gates.slice(1, split / 2);
  const Tensor carried = at::linear(linear_before_reset ? state[0] : reset * state[0],
                                    weight.slice(0, split), bias.slice(0, split));
  const Tensor fresh =
      Activate(1, driven.slice(1, split) + (linear_before_reset ? reset * carried : carried));
  return {fresh.lerp(state[0], update)};
}

State Cell::Lstm(const Tensor& driven, const State& state) const {
  enum Gate { kInput, kOutput, kForget, kFresh };
  const std::vector<Tensor> gates = (driven + at::linear(state[0], weight, bias)).chunk(4, 1);
  const auto open = [&](Gate gate, const Tensor& memory) {
    if (!peepholes.defined()) return Activate(0, gates.at(gate));
    return Activate(0, gates.at(gate) + (peepholes.view({3, -1})[gate] * memory));
  };
  const Tensor input = open(kInput, state[1]);
  const Tensor forget = coupled ? 1 - input : open(kForget, state[1]);
  const Tensor memory = (forget * state[1]) + (input * Activate(1, gates.at(kFresh)));
  return {open(kOutput, memory) * kActivations.at(activations.at(2))(memory), memory};
}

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
    op.MarkQuantized(weight);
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
