#include "harnesses/models/onnx/operators/subgraph.h"

#include <set>

#include "harnesses/models/onnx/builder.h"
#include "harnesses/models/onnx/file/structure.h"

namespace dxp::onnx {

const Body& BodyOf(const Op& op, const std::string& name) {
  const auto body = op.Get<std::shared_ptr<const Body>>(name);
  if (body == nullptr) throw BadFile("has no {} in node {}", name, op.node.name);
  return *body;
}

Subgraph::Subgraph(Op& op, const std::string& name, const std::vector<Type>& input_types) {
  const Body& body = BodyOf(op, name);
  if (body.inputs.size() != input_types.size()) op.Lack("a body that takes other inputs");
  Scope scope = op.scope.Inner();
  for (size_t i = 0; i < input_types.size(); ++i) {
    scope.values[body.inputs[i].name] = op.builder.Variable(input_types[i]);
    inputs_.push_back(scope.values[body.inputs[i].name].id);
  }
  std::vector<Node>& all = op.builder.graph().nodes;
  const auto start = std::ssize(all);
  for (const Operand output : op.builder.Lower(body, scope, OutputNames(body))) {
    outputs_.push_back(output.id);
    output_types_.push_back(output.type);
  }
  nodes_.assign(std::make_move_iterator(all.begin() + start), std::make_move_iterator(all.end()));
  all.resize(start);

  std::set<ValueId> own(inputs_.begin(), inputs_.end());
  const auto capture = [&](ValueId id) {
    if (id == kNoValue || own.contains(id)) return;
    if (captures_.emplace(id, op.inputs.size()).second) op.inputs.push_back({id});
  };
  for (const Node& node : nodes_) {
    std::ranges::for_each(node.inputs, capture);
    own.insert(node.outputs.begin(), node.outputs.end());
  }
  std::ranges::for_each(outputs_, capture);
}

Results Subgraph::Run(const Call& call, const Results& inputs) const {
  std::unordered_map<ValueId, c10::IValue> values;
  for (const auto& [id, place] : captures_) values[id] = call.inputs[place];
  for (size_t i = 0; i < inputs_.size(); ++i) values[inputs_[i]] = inputs.at(i);
  const auto read = [&](const std::vector<ValueId>& ids) {
    Results found;
    for (const ValueId id : ids) found.push_back(values[id]);
    return found;
  };
  for (const Node& node : nodes_) {
    Results results = node.kernel({read(node.inputs), call.widen, call.device});
    for (size_t i = 0; i < node.outputs.size(); ++i) values[node.outputs[i]] = results.at(i);
  }
  return read(outputs_);
}

}  // namespace dxp::onnx
