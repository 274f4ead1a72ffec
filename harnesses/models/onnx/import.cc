#include "harnesses/models/onnx/import.h"

#include "corpus/error.h"
#include "corpus/hash.h"
#include "harnesses/models/onnx/operator.h"
#include "harnesses/models/onnx/ort_runtime.h"

namespace dxp {
namespace {

Graph Lower(const onnx::File& file) {
  Graph graph;
  std::map<std::string, ValueId> ids{{"", kNoValue}};
  for (const auto& [name, tensor] : file.initializers) ids[name] = graph.AddValue(tensor);
  graph.input = ids[file.inputs[0].name] = graph.AddValue();
  for (const onnx::FileNode& from : file.nodes) {
    const std::string op = from.domain.empty() ? from.op : from.domain + "." + from.op;
    const onnx::Operator* known = onnx::FindOperator(op);
    if (known == nullptr) throw Unsupported("we lack the operator " + op);
    Node node{from.name.empty() ? from.outputs.at(0) : from.name, op, known->role};
    for (const std::string& name : from.inputs) {
      if (!ids.contains(name)) throw Unsupported("its nodes are out of order");
      node.inputs.push_back(ids[name]);
    }
    for (const std::string& name : from.outputs) {
      node.outputs.push_back(name.empty() ? kNoValue : ids[name] = graph.AddValue());
    }
    known->lower(from, node);
    graph.nodes.push_back(std::move(node));
  }
  graph.output = ids.at(file.outputs[0].name);
  return graph;
}

}  // namespace

ImportedModel ImportOnnx(const ModelSpec& spec, std::string_view bytes) {
  const onnx::File file = onnx::ParseFile(spec.path, bytes);
  if (file.inputs.size() != 1 || file.outputs.empty()) {
    throw InputError("{} has {} inputs and {} outputs, but one input and an output are needed.",
                     spec.path, file.inputs.size(), file.outputs.size());
  }
  ImportedModel model{file.inputs[0], Hash(bytes),
                      onnx::OpenRuntime(spec, file.inputs[0], file.outputs[0])};
  try {
    model.graph = Lower(file);
  } catch (const Unsupported& error) {
    model.black_box_reason = error.what();
  }
  return model;
}

}  // namespace dxp
