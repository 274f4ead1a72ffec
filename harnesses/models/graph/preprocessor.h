#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {

// Turns a batch in the user's units into what one model takes, differentiably.
class Preprocessor {
 public:
  // Throws an InputError if inputs of the space cannot be made to fit the port.
  Preprocessor(const ModelSpec& spec, const Port& port, const Space& space);

  // `rows` holds one flat input a row. The result keeps its type and device.
  at::Tensor operator()(const at::Tensor& rows) const;

  const Port& port() const { return port_; }
  const Preprocessing& steps() const { return steps_; }

  // "1x28x28 float32 = value / 255"
  std::string Describe() const;

 private:
  at::Tensor Reframe(at::Tensor images) const;

  Space space_;
  Preprocessing steps_;
  Port port_;
  double scale_ = 1;
  int64_t channels_ = 1;
  bool channels_first_ = false;
  Shape shape_;  // The model's input for a batch, with -1 for the batch.
};

}  // namespace dxp::inline graph
