#include "harnesses/models/import/onnx/file/prefix.h"

#include <dxp_onnx.pb.h>

#include <set>

#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {
namespace {

schema::ModelProto Parse(const std::string& bytes) {
  schema::ModelProto model;
  if (!model.ParseFromString(bytes)) throw BadFile("has changed since it was loaded");
  return model;
}

std::string NameBehindQuantizers(const schema::GraphProto& graph) {
  std::string name;
  std::string wanted;
  for (const schema::NodeProto& node : std::views::reverse(graph.node())) {
    if (!wanted.empty() && std::ranges::count(node.output(), wanted) == 0) continue;
    name = node.name().empty() ? node.output(0) : node.name();
    if (!node.op_type().ends_with("uantizeLinear")) break;
    wanted = node.input(0);
  }
  return name;
}

}  // namespace

size_t CountNodes(const std::string& model) { return Parse(model).graph().node_size(); }

Prefix TakePrefix(const std::string& model, size_t nodes) {
  schema::ModelProto cut = Parse(model);
  schema::GraphProto& graph = *cut.mutable_graph();
  std::set<std::string> read_later;
  for (const auto& output : graph.output()) read_later.insert(output.name());
  for (const schema::NodeProto& node : graph.node() | std::views::drop(nodes))
    read_later.insert(node.input().begin(), node.input().end());
  graph.mutable_node()->DeleteSubrange(nodes, graph.node_size() - nodes);
  graph.clear_output();
  graph.clear_value_info();

  Prefix prefix{.last_node = NameBehindQuantizers(graph)};
  for (const schema::NodeProto& node : graph.node()) {
    for (const std::string& output : node.output()) {
      if (output.empty() || !read_later.contains(output)) continue;
      graph.add_output()->set_name(output);
      prefix.outputs.push_back(output);
    }
  }
  prefix.bytes = cut.SerializeAsString();
  return prefix;
}

}  // namespace dxp::onnx
