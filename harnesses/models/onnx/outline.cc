#include "harnesses/models/onnx/outline.h"

#include <ATen/ATen.h>

#include "harnesses/models/onnx/file/structure.h"

namespace dxp::onnx {
namespace {

using Numbering = std::map<std::string, int>;

// The operators of ai.onnx.ml say in an attribute what others say by their name.
std::string OperatorOf(const FileNode& node) {
  if (!Subgraphs(node).empty()) return "opaque";
  const auto says = [&](const char* name, const char* value) {
    const auto found = node.attributes.values.find(name);
    if (found == node.attributes.values.end()) return false;
    const auto* text = std::get_if<std::string>(&found->second);
    return text != nullptr && text->starts_with(value);
  };
  if (node.op.ends_with("Classifier") &&
      (says("post_transform", "SOFTMAX") || says("post_transform", "LOGISTIC"))) {
    return "Softmax";
  }
  return node.op;
}

class Outliner {
 public:
  Outliner(const File& file, Outline& outline) : file_(file), outline_(outline) {}

  int Number(Numbering& values, const std::string& name) {
    return name.empty() ? -1 : values.try_emplace(name, next_++).first->second;
  }

  // Returns the body's outputs. CheckStructure has bounded the depth and the size.
  std::vector<int> Add(const Body& body, Numbering& values) {
    for (const auto& [name, literal] : body.initializers) Note(Number(values, name), literal);
    for (const FileNode& node : body.nodes) {
      Outline::Step step{OperatorOf(node)};
      for (const std::string& name : node.inputs) step.inputs.push_back(Number(values, name));
      for (const Body* inner : Subgraphs(node)) {
        for (const std::string& name : inner->captures) step.inputs.push_back(Number(values, name));
      }
      if (const auto function = file_.functions.find(node.op); function != file_.functions.end()) {
        Call(function->second, node, step.inputs, values);
        continue;
      }
      for (const std::string& name : node.outputs) step.outputs.push_back(Number(values, name));
      const auto value = node.attributes.values.find("value");
      if (node.op == "Constant" && !step.outputs.empty() && value != node.attributes.values.end()) {
        if (const auto* literal = std::get_if<Literal>(&value->second))
          Note(step.outputs[0], *literal);
      }
      outline_.steps.push_back(std::move(step));
    }
    std::vector<int> outputs;
    outputs.reserve(body.outputs.size());
    for (const Declaration& output : body.outputs) outputs.push_back(Number(values, output.name));
    return outputs;
  }

 private:
  void Note(int value, const Literal& literal) {
    if (literal.tensor.defined() && literal.tensor.numel() == 1)
      outline_.scalars[value] = literal.tensor.item<double>();
  }

  void Call(const Body& function, const FileNode& node, const std::vector<int>& arguments,
            Numbering& values) {
    Numbering inner;
    for (size_t i = 0; i < std::min(arguments.size(), function.inputs.size()); ++i)
      inner[function.inputs[i].name] = arguments[i];
    const std::vector<int> results = Add(function, inner);
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i)
      values[node.outputs[i]] = results[i];
  }

  const File& file_;
  Outline& outline_;
  int next_ = 0;
};

}  // namespace

FileOutline OutlineFile(const File& file, const std::string& input) {
  FileOutline result;
  Outliner outliner(file, result.outline);
  Numbering values;
  result.outline.input = outliner.Number(values, input);
  result.outputs = outliner.Add(file.main, values);
  return result;
}

}  // namespace dxp::onnx
