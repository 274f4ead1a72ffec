// An ONNX file as plain structures. Only onnx_file.cc sees protobuf.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "harnesses/models/spec.h"

namespace dxp::onnx {

using Attribute = std::variant<int64_t, float, std::string, at::Tensor, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>>;

struct FileNode {
  std::string name;
  std::string op;
  std::string domain;  // Empty for ONNX's own operators.
  int opset = 0;       // Of its domain.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;

  bool Has(const std::string& attribute) const { return attributes.contains(attribute); }

  template <typename T>
  T Get(const std::string& attribute, T fallback) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() ? fallback : std::get<T>(found->second);
  }

  int64_t Int(const std::string& attribute, int64_t fallback) const {
    return Get(attribute, fallback);
  }

  Shape Ints(const std::string& attribute, Shape fallback = {}) const {
    return Get(attribute, std::move(fallback));
  }
};

struct File {
  std::vector<FileNode> nodes;
  std::map<std::string, at::Tensor> initializers;
  std::vector<Port> inputs;  // Without those that have an initializer.
  std::vector<Port> outputs;
};

// Throws an InputError that names `path` if the bytes are no whole ONNX model.
File ParseFile(const std::string& path, std::string_view bytes);

}  // namespace dxp::onnx
