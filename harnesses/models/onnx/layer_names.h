#pragma once

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/onnx/file/onnx_file.h"

namespace dxp::onnx {

// A node that can start a layer is named after its module ("layer1.0.conv1") as far as the file
// tells it. Any other keeps the file's name, by which a viewer finds it. `caller` names the
// function call that the node is in, if any.
std::string NameNode(const FileNode& node, Role role, const std::string& caller);

}  // namespace dxp::onnx
