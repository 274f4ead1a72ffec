// The operators without a runtime around them, for ONNX's own test cases. Needs no LibTorch header.
#pragma once

#include <string>
#include <vector>

#include "corpus/space.h"

namespace dxp::onnx {

struct PlainTensor {
  Shape shape;
  std::vector<double> values;
};

// The operators that we have, sorted, with their domain where they have one.
std::vector<std::string> OperatorNames();

// All outputs of a model that has no inputs, computed by our kernels. A sequence gives one entry
// for each of its tensors. Throws if the model needs something that we lack.
std::vector<PlainTensor> EvaluateFile(const std::string& path);

}  // namespace dxp::onnx
