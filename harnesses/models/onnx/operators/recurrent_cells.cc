#include "harnesses/models/onnx/operators/recurrent_cells.h"

#include <ATen/ATen.h>

namespace dxp::onnx {
namespace {

using at::Tensor;

const std::map<std::string, Tensor (*)(const Tensor&)> kActivations = {
    {"HardSigmoid", [](const Tensor& x) { return ((x * 0.2) + 0.5).clamp(0, 1); }},
    {"Relu", at::relu},
    {"Sigmoid", at::sigmoid},
    {"Softplus", [](const Tensor& x) { return at::softplus(x); }},
    {"Softsign", [](const Tensor& x) { return x / (x.abs() + 1); }},
    {"Tanh", at::tanh},
};

}  // namespace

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

}  // namespace dxp::onnx
