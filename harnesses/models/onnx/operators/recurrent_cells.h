// One step of a recurrent layer in one direction.
#pragma once

#include "harnesses/models/onnx/operator.h"

namespace dxp::onnx {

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

}  // namespace dxp::onnx
