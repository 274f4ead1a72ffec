#pragma once

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/onnx/ports.h"
#include <string>
#include <vector>
#include "corpus/base/space.h"

namespace dxp::onnx {

// Throws an Unsupported that names every operator that the values in `wanted` need and we lack.
void RequireOperators(const File& file, const Names& wanted);

// Our graph from the fuzzed input to the judged output. Throws Unsupported or BadFile.
Graph LowerFile(const File& file, const Ports& ports);

// The operators without a runtime around them, for ONNX's own test cases. Needs no LibTorch header.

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
