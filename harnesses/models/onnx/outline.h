#pragma once

#include "harnesses/models/onnx/file/onnx_file.h"
#include "harnesses/models/outline.h"

namespace dxp::onnx {

struct FileOutline {
  Outline outline;
  std::vector<int> outputs;  // In the file's order.
};

// Functions are written out. A node with a subgraph becomes the operator "opaque".
FileOutline OutlineFile(const File& file, const std::string& input);

}  // namespace dxp::onnx
