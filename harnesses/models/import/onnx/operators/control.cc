// Branches and loops. Gradients follow the path that an input takes.

#include <ATen/ATen.h>

#include <set>

#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"
#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {
namespace {

// A branch or a loop's body, which its node's kernel runs. Whatever it reads from outside, its own
// weights included, becomes a further input of that node, so the graph's passes see every use.
class Subgraph {
 public:
  // Lowers the node's attribute `name`, whose inputs have these types. Adds to `op.inputs`.
  Subgraph(Op& op, const std::string& name, const std::vector<Type>& input_types);

  // `call` is the node's own.
  Results Run(const Call& call, const Results& inputs) const;

  const std::vector<Type>& output_types() const { return output_types_; }

 private:
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::vector<Type> output_types_;
  std::map<ValueId, size_t> captures_;  // To their place among the node's inputs.
};

// The body in a node's attribute.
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

using at::Tensor;

std::vector<Type> TypesFrom(const Op& op, size_t first) {
  std::vector<Type> types;
  for (size_t i = first; i < op.inputs.size(); ++i) types.push_back(op.inputs[i].type);
  return types;
}

void If(Op& op) {
  if (const Tensor known = op.Known(0); known.defined()) {
    const Body& body = BodyOf(op, known.is_nonzero() ? "then_branch" : "else_branch");
    Scope scope = op.scope.Inner();
    op.results = op.builder.Lower(body, scope, OutputNames(body));
    return;
  }
  const Subgraph yes(op, "then_branch", {});
  const Subgraph no(op, "else_branch", {});
  op.types = yes.output_types();
  op.Compute([=](Inputs in) { return (in[0].is_nonzero() ? yes : no).Run(in.call, {}); });
}

// Counts the turns of a loop together with those of the loops inside it.
class TurnLimit {
 public:
  TurnLimit() : outermost_(!std::exchange(counting_, true)) {
    if (outermost_) turns_ = 0;
  }
  TurnLimit(const TurnLimit&) = delete;
  TurnLimit& operator=(const TurnLimit&) = delete;
  ~TurnLimit() { counting_ = !outermost_; }

  void Count() const {
    if (++turns_ > kMaxTurns) throw BadFile("has a loop of over {} turns", kMaxTurns);
  }

 private:
  static inline thread_local bool counting_ = false;
  static inline thread_local int64_t turns_ = 0;
  bool outermost_;
};

void Loop(Op& op) {
  op.inputs.resize(std::max<size_t>(2, op.inputs.size()));
  const auto carried = std::ssize(op.inputs) - 2;
  std::vector<Type> types = TypesFrom(op, 2);
  types.insert(types.begin(), {Type::kInt64, Type::kBool});
  const Subgraph body(op, "body", types);
  if (std::ssize(body.output_types()) <= carried) op.Lack("a body that gives too few outputs");
  op.types.assign(body.output_types().begin() + 1, body.output_types().end());
  op.Compute([=, collected = std::ssize(op.types) - carried](Inputs in) {
    Results state(in.call.inputs.begin(), in.call.inputs.begin() + 2 + carried);
    if (!in.Has(1)) state[1] = at::ones({}, at::kBool);
    std::vector<std::vector<Tensor>> rows(collected);
    const TurnLimit limit;
    for (int64_t turn = 0; turn < in.Int(0, INT64_MAX); ++turn) {
      if (!state[1].toTensor().is_nonzero()) break;
      limit.Count();
      state[0] = at::full({}, turn, at::kLong);
      const Results next = body.Run(in.call, state);
      std::copy_n(next.begin(), 1 + carried, state.begin() + 1);
      for (int64_t i = 0; i < collected; ++i) rows[i].push_back(next[1 + carried + i].toTensor());
    }
    Results results(state.begin() + 2, state.end());
    for (const auto& row : rows)
      results.emplace_back(row.empty() ? at::empty({0}) : at::stack(row));
    return results;
  });
}

void Scan(Op& op) {
  if (op.opset < 9) op.Lack("the batch axis of opset 8");
  const int64_t scanned = op.Int("num_scan_inputs", 0);
  const int64_t carried = std::ssize(op.inputs) - scanned;
  const Subgraph body(op, "body", TypesFrom(op, 0));
  op.types = body.output_types();
  const int64_t collected = std::ssize(op.types) - carried;
  if (scanned < 1 || carried < 0 || collected < 0) op.Lack("a body that does not fit");
  const auto list = [&](const char* name, int64_t count) { return op.Get(name, Shape(count)); };
  op.Compute([=, in_axes = list("scan_input_axes", scanned),
              in_reversed = list("scan_input_directions", scanned),
              out_axes = list("scan_output_axes", collected),
              out_reversed = list("scan_output_directions", collected)](Inputs in) {
    Results state(in.call.inputs.begin(), in.call.inputs.begin() + carried + scanned);
    std::vector<std::vector<Tensor>> rows(collected);
    const TurnLimit limit;
    for (int64_t turn = 0; turn < in[carried].size(in_axes.at(0)); ++turn) {
      limit.Count();
      for (int64_t i = 0; i < scanned; ++i) {
        const int64_t place = in_reversed.at(i) != 0 ? -1 - turn : turn;
        state[carried + i] = in[carried + i].select(in_axes.at(i), place);
      }
      const Results next = body.Run(in.call, state);
      std::copy_n(next.begin(), carried, state.begin());
      for (int64_t i = 0; i < collected; ++i) rows[i].push_back(next[carried + i].toTensor());
    }
    state.resize(carried);
    for (int64_t i = 0; i < collected; ++i) {
      if (out_reversed.at(i) != 0) std::ranges::reverse(rows[i]);
      state.emplace_back(at::stack(rows[i], out_axes.at(i)));
    }
    return state;
  });
}

constexpr Operator kOperators[] = {
    {"If", Role::kOther, If},
    {"Loop", Role::kOther, Loop},
    {"Scan", Role::kOther, Scan},
};

}  // namespace

Family ControlOperators() { return kOperators; }

}  // namespace dxp::onnx
