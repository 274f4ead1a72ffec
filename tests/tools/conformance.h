#pragma once

#include <string>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::onnx {

// The operators without a runtime around them, for ONNX's own test cases. Needs no LibTorch header.

std::vector<std::string> OperatorNames();

struct PlainTensor {
  Shape shape;
  std::vector<double> values;
};

// All outputs of a model that has no inputs, computed by our kernels. A sequence gives one entry
// for each of its tensors. Throws if the model needs something that we lack.
std::vector<PlainTensor> EvaluateFile(const std::string& path);

}  // namespace dxp::onnx
