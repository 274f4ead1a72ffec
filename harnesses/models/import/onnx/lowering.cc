#include "harnesses/models/import/onnx/lowering.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "corpus/base/files.h"
#include "harnesses/models/graph/fields.h"
#include "harnesses/models/graph/graph.h"
#include "harnesses/models/graph/vector_kernels.h"
#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/operator.h"
#include "harnesses/models/import/onnx/operators/rounding.h"

namespace dxp::onnx {
namespace {

struct Scaling {
  double scale;
  double zero_point;

  bool operator==(const Scaling&) const = default;
};

// A node's scale and zero point, if it is `op` and they are constant for the whole tensor.
std::optional<Scaling> ScalingOf(const Graph& graph, const Node& node, const std::string& op) {
  if ((node.op != op && node.op != "com.microsoft." + op) || node.inputs.size() < 2) return {};
  std::array<double, 2> numbers{};
  for (size_t i = 1; i < std::min<size_t>(3, node.inputs.size()); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    const auto& constant = graph.constants[node.inputs[i]];
    if (!constant || constant->toTensor().numel() != 1) return {};
    numbers[i - 1] = constant->toTensor().item<double>();
  }
  return numbers[0] > 0 ? std::optional(Scaling{numbers[0], numbers[1]}) : std::nullopt;
}

bool Selects(const Node& node) {
  static const std::set<std::string> kOperators = {"MaxPool", "Slice", "Gather", "Split", "Expand"};
  return node.role == Role::kReshape || kOperators.contains(node.op);
}

// Asks the quantising node for its range, which depends on a type that the graph no longer has.
void MakeRounding(const Graph& graph, Node& quantize, Scaling scaling) {
  Call call{{at::tensor({-INFINITY, INFINITY})}};
  for (size_t i = 1; i < quantize.inputs.size(); ++i) {
    const ValueId id = quantize.inputs[i];
    call.inputs.push_back(id == kNoValue ? c10::IValue() : *graph.constants[id]);
  }
  const std::vector<double> ends = ToReals(quantize.kernel(call)[0].toTensor());
  // A value that merely rounds to an end is not saturated: a black pixel keeps its gradient.
  constexpr double kSlack = 0.49;
  const double low = (ends[0] - scaling.zero_point - kSlack) * scaling.scale;
  const double high = (ends[1] - scaling.zero_point + kSlack) * scaling.scale;
  quantize.primitive = {.kind = Primitive::Kind::kRound,
                        .step = static_cast<float>(scaling.scale),
                        .low = static_cast<float>(low),
                        .high = static_cast<float>(high)};
  quantize.grid = {static_cast<float>(scaling.scale),
                   static_cast<float>((ends[0] - scaling.zero_point) * scaling.scale),
                   static_cast<float>((ends[1] - scaling.zero_point) * scaling.scale)};
  quantize.unrounded = [](const Call& given) { return Results{given.inputs[0]}; };
  quantize.kernel = [=](const Call& given) {
    const at::Tensor result = at::hardtanh(Inputs{given}[0], low, high);
    if (result.is_cpu() && result.scalar_type() == at::kFloat &&
        result.is_non_overlapping_and_dense()) {
      RoundToSteps({result.data_ptr<float>(), static_cast<size_t>(result.numel())}, scaling.scale);
    } else {
      result.detach().div_(scaling.scale).round_().mul_(scaling.scale);
    }
    return Results{result};
  };
}

class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph), readers_(graph.constants.size()) {
    for (Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) readers_[id].push_back(&node);
      }
    }
  }

  void Merge(Node& node) {
    const std::optional<Scaling> scaling = ScalingOf(graph_, node, "QuantizeLinear");
    std::vector<Node*> undoers;
    if (!scaling || !FindUndoers(node.outputs[0], *scaling, undoers)) return;
    MakeRounding(graph_, node, *scaling);
    node.inputs.resize(1);
    for (Node* undoer : undoers) Bypass(*undoer);
  }

 private:
  // False if anything reads the integers themselves.
  bool FindUndoers(ValueId start, Scaling scaling, std::vector<Node*>& undoers) const {
    for (std::vector<ValueId> open{start}; !open.empty();) {
      const ValueId value = open.back();
      open.pop_back();
      if (value == graph_.output) return false;
      for (Node* reader : readers_[value]) {
        if (reader->inputs[0] != value || std::ranges::count(reader->inputs, value) > 1)
          return false;
        if (ScalingOf(graph_, *reader, "DequantizeLinear") == scaling) {
          undoers.push_back(reader);
        } else if (Selects(*reader) && (reader->op == "Split" || reader->outputs.size() == 1)) {
          open.insert(open.end(), reader->outputs.begin(), reader->outputs.end());
        } else if (reader->op != "Shape") {
          return false;
        }
      }
    }
    return true;
  }

  void Bypass(Node& node) {
    const ValueId output = node.outputs[0];
    for (Node* reader : readers_[output])
      std::ranges::replace(reader->inputs, output, node.inputs[0]);
    if (graph_.output == output) graph_.output = node.inputs[0];
    node.outputs.clear();
  }

  Graph& graph_;
  std::vector<std::vector<Node*>> readers_;
};

// Merges each quantisation with the dequantisations that undo it, also across nodes that only
// move or select values. What is left rounds in the model's real units, so a quantised layer's
// neurons compare with its original's, and it takes fewer passes over the data.
void KeepRealUnits(Graph& graph) {
  Merger merger(graph);
  for (Node& node : graph.nodes) merger.Merge(node);
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

// Whether adding `addend` to the output of `linear` adds one number to each unit.
bool IsBias(const Graph& graph, const Node& linear, const at::Tensor& addend) {
  if (linear.inputs.size() != 2 || !graph.IsConstant(linear.inputs[1])) return false;
  const at::Tensor& weight = graph.constants[linear.inputs[1]]->toTensor();
  if (addend.scalar_type() != weight.scalar_type()) return false;
  const auto is = [&](at::IntArrayRef shape) { return addend.sizes() == shape; };
  if (linear.primitive.kind == Primitive::Kind::kConvolution) {
    return is({weight.size(0), 1, 1}) || is({1, weight.size(0), 1, 1});
  }
  if (linear.primitive.kind != Primitive::Kind::kDense) return false;
  const int64_t units = weight.size(linear.primitive.weight_by_unit ? 0 : 1);
  return is({units}) || is({1, units});
}

// CNTK, tf2onnx and PyTorch on sequences write a layer's bias as an Add of its own. This moves it
// into the convolution or product, which saves a pass and makes the layer one primitive.
void FuseBiases(Graph& graph) {
  std::vector<int> uses(graph.constants.size());
  std::vector<Node*> makers(uses.size());
  ++uses[graph.output];
  for (Node& node : graph.nodes) {
    makers[node.outputs[0]] = &node;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  for (Node& add : graph.nodes) {
    if (add.op != "Add" || add.inputs.size() != 2) continue;
    const size_t side = graph.IsConstant(add.inputs[0]) ? 1 : 0;
    const ValueId sum = add.inputs[side];
    const ValueId addend = add.inputs[1 - side];
    if (sum == kNoValue || addend == kNoValue || !graph.IsConstant(addend)) continue;
    Node* linear = makers[sum];
    const at::Tensor bias = graph.constants[addend]->toTensor();
    if (linear == nullptr || uses[sum] != 1 || !IsBias(graph, *linear, bias)) continue;
    linear->inputs.push_back(graph.AddValue(bias.flatten()));
    if (graph.radii.contains(addend))
      graph.radii[linear->inputs.back()] = graph.radii[addend].flatten();
    linear->outputs = std::exchange(add.outputs, {});
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

void FindLacking(const File& file, const Body& body, const Names& wanted,
                 std::set<std::string>& lacking) {
  for (const FileNode* node : NeededNodes(body, wanted)) {
    std::vector<const Body*> inner = Subgraphs(*node);
    if (FindOperator(node->op) == nullptr) {
      const auto function = file.functions.find(node->op);
      if (function == file.functions.end()) {
        lacking.insert(node->op);
      } else {
        inner.push_back(&function->second);
      }
    }
    for (const Body* one : inner) FindLacking(file, *one, OutputNames(*one), lacking);
  }
}

Operand Cast(Builder& builder, const std::string& name, Operand value, Type type) {
  return builder.Emit(name, "Cast", {value}, {{{"to", static_cast<int64_t>(type)}}});
}

// Makes of float32 values what the runtime gets. Integers stay floats, for their gradient.
Operand Admit(Builder& builder, Operand input, const Declaration& declared) {
  const TypeInfo& info = Info(declared.type);
  if (!info.whole()) return Cast(builder, declared.name, input, declared.type);
  Node node{declared.name, "Clip", Role::kIdentity};
  node.kernel = [&info](const Call& call) { return Results{Saturate(Inputs{call}[0], info)}; };
  return builder.Add(std::move(node), {input}, {declared.type})[0];
}

Operand Integers(Builder& builder, const Shape& values) {
  return builder.Constant({at::tensor(values), Type::kInt64});
}

Operand FillBatch(Builder& builder, Operand input, const Ports& ports) {
  if (ports.copies == 1) return input;
  Shape repeats(ports.input.shape.size(), 1);
  repeats[0] = ports.copies;
  return builder.Emit(ports.input.name, "Tile", {input, Integers(builder, repeats)});
}

Operand FirstRow(Builder& builder, Operand output, const Ports& ports) {
  if (ports.copies == 1) return output;
  return builder.Emit(ports.output().name, "Slice",
                      {output, Integers(builder, {0}), Integers(builder, {1})});
}

// A string keeps its one-hot form beside it, through which an encoder has a gradient.
Operand AdmitStrings(Builder& builder, Operand one_hot, const Field& field) {
  std::vector<float> numbers;
  std::ranges::transform(field.categories, std::back_inserter(numbers), StringNumber);
  Node node{field.name, "Strings"};
  node.kernel = [numbers = at::tensor(numbers)](const Call& call) {
    const at::Tensor chosen = Inputs{call}[0].detach();
    return Results{(chosen * numbers.to(chosen.options())).sum(-1).to(at::kLong)};
  };
  const Operand strings = builder.Add(std::move(node), {one_hot}, {Type::kInt64})[0];
  builder.one_hots[strings.id] = {one_hot, field.categories};
  return strings;
}

void AdmitAll(Builder& builder, const Ports& ports, Scope& scope) {
  const Operand input = builder.Variable(Type::kFloat);
  builder.graph().input = input.id;
  if (ports.fields.empty()) {
    scope.values[ports.input.name] = FillBatch(builder, Admit(builder, input, ports.input), ports);
    return;
  }
  Node node{"input", "Unpack"};
  node.kernel = [fields = ports.fields](const Call& call) {
    Results results;
    for (const at::Tensor& array : Unpack(fields, Inputs{call}[0]))
      results.emplace_back(AsBatch(fields[results.size()], array));
    return results;
  };
  const Operands arrays =
      builder.Add(std::move(node), {input}, std::vector(ports.fields.size(), Type::kFloat));
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Field& field = ports.fields[i];
    const Declaration declared{field.name, ports.types[i]};
    // Masks and positions take part in arithmetic on whole numbers, and need no gradient.
    scope.values[field.name] = field.is_string() ? AdmitStrings(builder, arrays[i], field)
                               : field.name == ports.input.name
                                   ? Admit(builder, arrays[i], declared)
                                   : Cast(builder, field.name, arrays[i], declared.type);
  }
}

// Whether a branch or a loop is steered by the input's values, and not only by its shape.
bool BranchesOnValues(const Graph& graph) {
  std::set<ValueId> varying{graph.input};
  const auto varies = [&](ValueId id) { return varying.contains(id); };
  for (const Node& node : graph.nodes) {
    const size_t steering = node.op == "If" ? 1 : node.op == "Loop" ? 2 : 0;
    if (std::ranges::any_of(node.inputs | std::views::take(steering), varies)) return true;
    if (node.op == "Shape" || node.op == "Size") continue;
    if (std::ranges::any_of(node.inputs, varies)) {
      varying.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return false;
}

// Lowers the outputs at these places of `ports.outputs`, and returns their values as float32.
std::vector<ValueId> LowerOutputs(Builder& builder, const File& file, const Ports& ports,
                                  const std::vector<size_t>& places) {
  Scope scope;
  AdmitAll(builder, ports, scope);
  for (const auto& [input, literal] : ports.fixed) scope.values[input] = builder.Constant(literal);
  Names names;
  for (const size_t place : places) names.push_back(ports.outputs[place].name);
  const Operands lowered = builder.Lower(file.main, scope, names);
  const auto scalar = [&](double value) { return builder.Constant({at::scalar_tensor(value)}); };
  std::vector<ValueId> values(ports.outputs.size(), kNoValue);
  for (size_t i = 0; i < places.size(); ++i) {
    const OutputPort& port = ports.outputs[places[i]];
    Operand output = FirstRow(builder, lowered[i], ports);
    if (port.scale) {
      output = builder.Emit(port.name, "DequantizeLinear",
                            {output, scalar(*port.scale), scalar(port.zero_point)});
    }
    values[places[i]] = Cast(builder, port.name, output, Type::kFloat).id;
  }
  return values;
}

Graph Finish(Graph graph) {
  KeepRealUnits(graph);
  FuseBiases(graph);
  graph.branches = BranchesOnValues(graph);
  return graph;
}

}  // namespace

void RequireOperators(const File& file, const Names& wanted) {
  std::set<std::string> lacking;
  FindLacking(file, file.main, wanted, lacking);
  if (lacking.empty()) return;
  throw Unsupported(fmt::format("we lack the operator{} {}", lacking.size() > 1 ? "s" : "",
                                fmt::join(lacking, ", ")));
}

Graph LowerFile(const File& file, const Ports& ports) {
  RequireOperators(file, {ports.output().name});
  Builder builder(file);
  builder.graph().output = LowerOutputs(builder, file, ports, {ports.main})[ports.main];
  return Finish(std::move(builder.graph()));
}

std::optional<Graph> LowerWholeFile(const File& file, const Ports& ports) try {
  std::vector<size_t> places;
  for (size_t place = 0; place < ports.outputs.size(); ++place) {
    const OutputPort& port = ports.outputs[place];
    std::set<std::string> lacking;
    FindLacking(file, file.main, {port.name}, lacking);
    // A detector's boxes, scores and labels are read together.
    const bool wanted = ports.output().ending.selects || (!port.labels && !port.ending.selects);
    if (place == ports.main || (lacking.empty() && wanted && port.type != Type::kString))
      places.push_back(place);
  }
  if (places.size() == 1) return std::nullopt;
  Builder builder(file);
  JoinOutputs(builder.graph(), LowerOutputs(builder, file, ports, places));
  return Finish(std::move(builder.graph()));
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace dxp::onnx
