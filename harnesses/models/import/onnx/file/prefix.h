// Cuts an ONNX model short, so that a runtime gives the values from its middle.
#pragma once

#include <string>
#include <vector>

namespace dxp::onnx {

// A model's first nodes. Its outputs are the values that the rest of the model would read.
struct Prefix {
  std::string bytes;
  std::vector<std::string> outputs;
  // The last node that does more than quantise or dequantise, or the one that it quantises.
  std::string last_node;
};

// `model` holds a file that ParseFile has accepted.
size_t CountNodes(const std::string& model);
Prefix TakePrefix(const std::string& model, size_t nodes);

}  // namespace dxp::onnx
