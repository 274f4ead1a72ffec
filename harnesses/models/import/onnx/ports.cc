#include "harnesses/models/import/onnx/ports.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "corpus/base/error.h"
#include "corpus/base/text.h"
#include "harnesses/models/api/input_roles.h"
#include "harnesses/models/graph/outline.h"
#include "harnesses/models/graph/output_kinds.h"
#include "harnesses/models/import/onnx/categories.h"
#include "harnesses/models/import/onnx/file/onnx_file.h"
#include "harnesses/models/import/onnx/file/structure.h"

namespace dxp::onnx {
namespace {

struct FileOutline {
  Outline outline;
  std::vector<int> outputs;  // In the file's order.
};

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
    if (literal.tensor.defined() && literal.tensor.dim() == 2)
      outline_.tables[value] = literal.tensor.size(0);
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

// Functions are written out. A node with a subgraph becomes the operator "opaque".
FileOutline OutlineFile(const File& file, const Ports& ports) {
  FileOutline result;
  Outliner outliner(file, result.outline);
  Numbering values;
  result.outline.input = outliner.Number(values, ports.input.name);
  for (const Field& field : ports.fields)
    result.outline.others.push_back(outliner.Number(values, field.name));
  result.outputs = outliner.Add(file.main, values);
  return result;
}

std::string List(const std::vector<Declaration>& declared) {
  return fmt::to_string(fmt::join(declared | std::views::transform(&Declaration::name), ", "));
}

const Declaration& FindInput(const ModelSpec& spec, const Body& body, const std::string& name) {
  const auto found = std::ranges::find(body.inputs, name, &Declaration::name);
  if (found != body.inputs.end()) return *found;
  throw InputError("{} has no input '{}'. Its inputs are {}.", spec.path, name, List(body.inputs));
}

Literal Fix(const ModelSpec& spec, const Declaration& input, const FixedInput& fixed) {
  Shape shape = fixed.shape.empty() ? input.shape : fixed.shape;
  const auto count = std::ssize(fixed.values);
  if (!shape.empty() && shape[0] < 0 && (shape.size() > 1 || count == 1)) shape[0] = 1;
  CheckSize(CountValues(shape));
  if (count > 1 && std::ranges::count(shape, -1) == 1 && Volume(shape) != 0) {
    *std::ranges::find(shape, -1) = count / -Volume(shape);
  }
  if (std::ranges::count(shape, -1) > 0 || (count != 1 && count != Volume(shape))) {
    throw InputError("the input '{}' of {} is {}, but has {} fixed value(s). Give its shape.",
                     input.name, spec.path, Describe(input.shape), count);
  }
  const at::Tensor values = at::tensor(fixed.values, at::kDouble).to(Info(input.type).carried);
  return {values.expand({Volume(shape)}).contiguous().view(shape), input.type};
}

Field FieldOf(const ModelSpec& spec, const Declaration& input, const Categories& categories) {
  const bool strings = input.type == Type::kString;
  Field field{input.name, input.shape, strings ? "string" : std::string(Info(input.type).name)};
  CheckSize(CountValues(field.shape));
  // A list of one axis is a batch of numbers, unless it counts positions.
  if (!field.shape.empty() && field.shape[0] < 0 &&
      (field.shape.size() > 1 || RoleOf(input.name) != InputRole::kPositions))
    field.shape[0] = 1;
  if (categories.contains(input.name)) field.categories = categories.at(input.name);
  if (strings && field.categories.empty()) {
    throw InputError(
        "the input '{}' of {} takes strings, but feeds no encoder that lists them. Export the "
        "model from after the step that reads the text.",
        input.name, spec.path);
  }
  return field;
}

void ChooseInputs(const ModelSpec& spec, const Body& body, Ports& ports) {
  for (const Declaration& input : body.inputs) {
    const bool numbers = FindType(input.type) != nullptr && Info(input.type).bits >= 8;
    if (input.maps || (!numbers && input.type != Type::kString)) {
      throw InputError("the input '{}' of {} is no tensor of numbers or strings.", input.name,
                       spec.path);
    }
  }
  for (const auto& [name, fixed] : spec.fixed_inputs) {
    ports.fixed[name] = Fix(spec, FindInput(spec, body, name), fixed);
  }
  if (!spec.input.empty()) ports.fixed.erase(FindInput(spec, body, spec.input).name);
  std::vector<Declaration> free = body.inputs;
  std::erase_if(free, [&](const Declaration& input) { return ports.fixed.contains(input.name); });
  if (free.empty()) throw InputError("{} has no input left to fuzz.", spec.path);
  ports.input = std::ranges::max(free, {}, [&](const Declaration& input) {
    return std::tuple(input.name == spec.input, RoleOf(input.name) == InputRole::kData,
                      input.type != Type::kString, input.shape.size());
  });
  CheckSize(CountValues(ports.input.shape));
  if (free.size() == 1 && ports.input.type != Type::kString) return;
  const Categories categories = FindCategories(body);
  for (const Declaration& input : free) {
    ports.fields.push_back(FieldOf(spec, input, categories));
    ports.types.push_back(input.type);
  }
}

std::optional<double> ScalarOf(const Body& body, const std::string& name) {
  const auto initializer = body.initializers.find(name);
  const FileNode* node = Producer(body, name);
  Literal literal;
  if (initializer != body.initializers.end()) literal = initializer->second;
  if (node != nullptr && node->op == "Constant") literal = node->attributes.Get<Literal>("value");
  if (!literal.tensor.defined() || literal.tensor.numel() != 1) return std::nullopt;
  return literal.tensor.item<double>();
}

// Walks back from the output, past the nodes that only move values, to the one that quantised them.
void FindQuantization(const Body& body, OutputPort& output) {
  static const std::set<std::string> kMoves = {"Identity", "Reshape", "Flatten",
                                               "Squeeze",  "Slice",   "Unsqueeze",
                                               "MaxPool",  "Gather",  "Transpose"};
  static const std::map<std::string, size_t> kScaleInput = {
      {"QuantizeLinear", 1}, {"QLinearConv", 6},   {"QLinearMatMul", 6}, {"QLinearAdd", 6},
      {"QLinearMul", 6},     {"QLinearConcat", 0}, {"QGemm", 7},         {"QLinearWhere", 7}};
  const FileNode* node = Producer(body, output.name);
  while (node != nullptr && kMoves.contains(node->op)) node = Producer(body, node->inputs.at(0));
  if (node == nullptr) return;
  const std::string op = node->op.substr(node->op.rfind('.') + 1);
  if (!kScaleInput.contains(op) && !op.starts_with("QLinear")) return;
  const size_t scale = kScaleInput.contains(op) ? kScaleInput.at(op) : 3;
  if (scale < node->inputs.size()) output.scale = ScalarOf(body, node->inputs[scale]);
  if (scale + 1 < node->inputs.size()) {
    output.zero_point = ScalarOf(body, node->inputs[scale + 1]).value_or(0);
  }
}

OutputPort ReadOutput(const Body& body, const Declaration& declared, const Ending& ending,
                      const Shape& input) {
  const TypeInfo* info = FindType(declared.type);
  OutputPort output{declared};
  output.labels = info == nullptr || info->carried == at::kLong || info->carried == at::kBool;
  if (info != nullptr && info->narrow()) FindQuantization(body, output);
  output.ending = ending;
  if (output.scale) output.ending.step = output.scale;
  // A model may select values on its way, and still give a result of a fixed size.
  const Shape& shape = declared.shape;
  const bool batched = !shape.empty() && shape[0] < 0 && (input.empty() || input[0] < 0);
  output.ending.selects &= shape.empty() || std::ranges::count(shape, -1) > (batched ? 1 : 0);
  return output;
}

size_t ChooseOutput(const ModelSpec& spec, const Body& body,
                    const std::vector<OutputPort>& outputs) {
  if (spec.output.empty()) {
    const auto best = std::ranges::max_element(outputs, {}, [](const OutputPort& output) {
      Shape one = output.shape;
      if (one.size() > 1) one[0] = 1;
      return std::tuple(!output.labels, !output.ending.selects,
                        WeighOutput(output.name, one, output.ending),
                        NameSays(output.name, {"logit", "sentence"}));
    });
    // A segmenter or a tagger may give a label for each position.
    const bool is_map = std::ranges::count_if(best->shape | std::views::drop(1),
                                              [](int64_t size) { return size != 1; }) > 1;
    if (!best->labels || (is_map && FindType(best->type) != nullptr)) return best - outputs.begin();
    throw InputError("{} gives no class scores, only labels ({}). Export it with its scores.",
                     spec.path, List(body.outputs));
  }
  auto found = std::ranges::find(outputs, spec.output, &Declaration::name);
  for (size_t i = 0; i < outputs.size() && found == outputs.end(); ++i) {
    if (spec.output == std::to_string(i)) found = outputs.begin() + i;
  }
  if (found == outputs.end()) {
    throw InputError("{} has no output '{}'. Its outputs are {}.", spec.path, spec.output,
                     List(body.outputs));
  }
  if (FindType(found->type) == nullptr) {
    throw InputError("the output '{}' of {} holds no numbers.", found->name, spec.path);
  }
  return found - outputs.begin();
}

}  // namespace

Ports ChoosePorts(const ModelSpec& spec, const File& file) {
  const Body& body = file.main;
  if (body.outputs.empty()) throw BadFile("has no output");
  Ports ports;
  ChooseInputs(spec, body, ports);
  FileOutline outlined = OutlineFile(file, ports);
  for (size_t i = 0; i < ports.fields.size(); ++i) {
    Field& field = ports.fields[i];
    if (field.is_string() || RoleOf(field.name) != InputRole::kData) continue;
    Port use{.type = field.type};
    const int main = std::exchange(outlined.outline.input, outlined.outline.others[i]);
    ReadInputUse(outlined.outline, use);
    outlined.outline.input = main;
    field.token_ids = use.token_ids;
  }
  ports.class_names = FindClassNames(body);
  for (size_t i = 0; i < body.outputs.size(); ++i) {
    const Ending ending = ReadEnding(outlined.outline, outlined.outputs[i]);
    ports.outputs.push_back(ReadOutput(body, body.outputs[i], ending, ports.input.shape));
  }
  ports.outline = std::move(outlined.outline);
  ports.main = ChooseOutput(spec, body, ports.outputs);
  Shape& input = ports.input.shape;
  const Shape& output = ports.output().shape;
  if (input.size() > 1 && output.size() > 1 && input[0] > 1 && input[0] == output[0] &&
      ports.fields.empty()) {
    ports.copies = std::exchange(input[0], 1);
  }
  return ports;
}

}  // namespace dxp::onnx
