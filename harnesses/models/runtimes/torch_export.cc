#include "harnesses/models/runtimes/torch_export.h"

#include <ATen/ATen.h>
#include <torch/version.h>

#include "corpus/base/error.h"
#include "harnesses/models/graph/outline.h"
#include "harnesses/models/import/pytorch/exported/read_program.h"
#include "harnesses/models/import/pytorch/exported/weights.h"
#include "harnesses/models/import/pytorch/signature.h"
#include "harnesses/models/runtimes/runtime_options.h"
#include "harnesses/models/runtimes/torch_runtime.h"

namespace dxp::inline runtimes {
namespace {

constexpr int kSchemaMajor = 8;

// The tensors that the user's forward returns.
struct UserOutputs {
  std::vector<std::string> names;
  size_t main = 0;
  Shape main_shape;
  int64_t rows = 1;  // The batch size, if the program fixes it. Only the first row counts.
};

class ExportedRuntime : public TorchRuntime {
 public:
  ExportedRuntime(pytorch::Program program, pytorch::Arguments arguments, UserOutputs outputs,
                  at::ScalarType type)
      : TorchRuntime(type),
        program_(std::move(program)),
        arguments_(std::move(arguments)),
        outputs_(std::move(outputs)),
        written_(program_.WrittenInputs()) {}

  std::string Describe() const override {
    return "dxp-fuzz's .pt2 runner on LibTorch " TORCH_VERSION;
  }

 private:
  // Every run starts from the file's state.
  Tensors Execute(const at::Tensor& input) const override {
    pytorch::Stack stack = arguments_.values;
    for (size_t i = 0; i < stack.size(); ++i) {
      if (written_[i] && stack[i].isTensor()) stack[i] = stack[i].toTensor().clone();
    }
    stack[arguments_.fuzzed] = input;
    pytorch::Stack results = program_.Run(std::move(stack));
    for (c10::IValue& result : results) {
      const at::Tensor values = result.toTensor();
      if (outputs_.rows > 1 && values.dim() > 0 && values.size(0) == outputs_.rows)
        result = values.narrow(0, 0, 1);
    }
    return {std::move(results), outputs_.names, outputs_.main};
  }

  Tensors Record(pytorch::Recorder& recorder, const c10::IValue& input) const override {
    pytorch::Stack stack;
    for (const c10::IValue& value : arguments_.values) stack.push_back(recorder.Constant(value));
    stack[arguments_.fuzzed] = input;
    return {program_.Record(recorder, std::move(stack)), outputs_.names, outputs_.main};
  }

  pytorch::Program program_;  // With the user's outputs alone.
  pytorch::Arguments arguments_;
  UserOutputs outputs_;
  std::vector<bool> written_;
};

std::string ProgramName(const pytorch::Archive& archive) {
  if (archive.Has("models/model.json")) return "model";
  for (const std::string& name : archive.names()) {
    if (name.starts_with("models/") && name.ends_with(".json")) return Path(name).stem();
  }
  throw InputError(
      "{} holds no exported graph; it may be an AOTInductor package. Write the program with "
      "torch.export.save, or run the package as cmd:PROGRAM.",
      archive.path());
}

Port ReadPort(const pytorch::Json& graph, const std::string& name) {
  const pytorch::Json& meta = graph.at("tensor_values").at(name);
  return {name, pytorch::TypeName(pytorch::ReadType(meta.at("dtype"))),
          pytorch::ReadSizes(meta.at("sizes"))};
}

// Returns all inputs of the graph, the weights among them, and sets the port of the fuzzed one.
pytorch::Arguments ReadArguments(const ModelSpec& spec, const pytorch::Json& module,
                                 const std::map<std::string, at::Tensor>& weights, Port& port) {
  pytorch::Arguments all;
  std::vector<pytorch::Parameter> parameters;
  std::vector<size_t> positions;
  for (const pytorch::Json& input : module.at("signature").at("input_specs")) {
    const std::string kind = pytorch::Member(input).first;
    const pytorch::Json& about = pytorch::Member(input).second;
    c10::IValue& value = all.values.emplace_back();
    if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string name = about.at(kind + "_name");
      if (!weights.contains(name)) throw InputError("{} lacks the weight {:?}.", spec.path, name);
      value = weights.at(name);
    } else if (kind == "user_input" && about.at("arg").contains("as_tensor")) {
      parameters.push_back(
          {ReadPort(module.at("graph"), about.at("arg").at("as_tensor").at("name"))});
      positions.push_back(all.values.size() - 1);
    } else if (kind == "user_input" && about.at("arg").contains("as_sym_int")) {
      parameters.push_back(
          {{about.at("arg").at("as_sym_int").at("as_name")}, pytorch::Parameter::Kind::kInt});
      positions.push_back(all.values.size() - 1);
    }
  }
  const pytorch::Arguments user = pytorch::BindArguments(spec, parameters);
  for (size_t i = 0; i < positions.size(); ++i) all.values[positions[i]] = user.values[i];
  all.fuzzed = positions[user.fuzzed];
  port = parameters[user.fuzzed].port;
  return all;
}

// The names of the leaves of a PyTorch tree: the keys of the dictionaries and named tuples.
void NameLeaves(const pytorch::Json& module, const pytorch::Json& tree, const std::string& name,
                int depth, std::vector<std::string>& names) {
  if (depth > 32) throw std::runtime_error("its outputs are nested too deeply");
  if (tree.at("type").is_null()) return names.push_back(name);
  const pytorch::Json& context = tree.at("context");
  const std::string text = context.is_string() ? context.get<std::string>() : "";
  const pytorch::Json::json_pointer fields =
      pytorch::Json::json_pointer("/treespec_namedtuple_fields") / text / "field_names";
  const pytorch::Json parsed = pytorch::Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const pytorch::Json& keys = module.contains(fields) ? module.at(fields) : parsed;
  const pytorch::Json& children = tree.at("children_spec");
  for (size_t i = 0; i < children.size(); ++i) {
    const bool named = keys.is_array() && i < keys.size() && keys[i].is_string();
    NameLeaves(module, children[i], named ? keys[i].get<std::string>() : "", depth + 1, names);
  }
}

// Leaves the program with the user's outputs alone.
UserOutputs KeepOutputs(const ModelSpec& spec, const pytorch::Json& module,
                        pytorch::Program& program) {
  const std::string tree = module.at("module_call_graph").at(0).at("signature").at("out_spec");
  std::vector<std::string> names;
  NameLeaves(module, pytorch::Json::parse(tree).at(1), "", 0, names);
  std::vector<pytorch::Output> outputs;
  UserOutputs kept;
  std::vector<pytorch::Operand> operands;
  std::vector<Shape> shapes;
  const pytorch::Json& specs = module.at("signature").at("output_specs");
  for (size_t i = 0, leaf = 0; i < specs.size(); ++i) {
    if (!specs[i].contains("user_output")) continue;
    const std::string& name = names.at(leaf++);
    const pytorch::Json& argument = specs[i].at("user_output").at("arg");
    if (!argument.contains("as_tensor")) continue;
    const Port port = ReadPort(module.at("graph"), argument.at("as_tensor").at("name"));
    outputs.emplace_back(name, !port.whole(), port.shape);
    kept.names.push_back(name);
    operands.push_back(program.outputs.at(i));
    shapes.push_back(port.shape);
  }
  kept.main = pytorch::ChooseOutput(spec, outputs);
  kept.main_shape = shapes[kept.main];
  program.outputs = std::move(operands);
  return kept;
}

Outline OutlineProgram(const pytorch::Program& program, size_t fuzzed) {
  Outline outline{.input = program.inputs[fuzzed]};
  int next = program.values;
  const auto number = [&](const std::vector<pytorch::Operand>& operands) {
    std::vector<int> values;
    for (const pytorch::Operand& operand : operands) {
      for (const pytorch::Operand& item : operand.items) values.push_back(item.value);
      if (!operand.items.empty()) continue;
      values.push_back(operand.value >= 0 ? operand.value : next++);
      if (operand.value < 0 && (operand.literal.isDouble() || operand.literal.isInt()))
        outline.scalars[values.back()] = operand.literal.toScalar().toDouble();
    }
    return values;
  };
  for (const pytorch::Step& step : program.steps)
    outline.steps.push_back({step.op.name, number(step.arguments), number(step.results)});
  return outline;
}

}  // namespace

ImportedModel ImportExported(const ModelSpec& spec, const pytorch::Archive& archive) {
  CheckOptions(spec, {});
  const std::string name = ProgramName(archive);
  const auto weights = pytorch::ReadWeights(archive, name);
  const pytorch::Json file = pytorch::Json::parse(archive.Read("models/" + name + ".json"));
  if (const int major = file.at("schema_version").at("major"); major != kSchemaMajor) {
    throw InputError("{} is in version {} of torch.export's format, but only {} is read.",
                     spec.path, major, kSchemaMajor);
  }
  const pytorch::Json& module = file.at("graph_module");
  for (const auto& [value, meta] : module.at("graph").at("tensor_values").items()) {
    if (pytorch::IsSaneShape(pytorch::ReadSizes(meta.at("sizes")))) continue;
    throw InputError("{} is refused: {:?} has more than {} values.", spec.path, value,
                     pytorch::kMaxTensorValues);
  }
  pytorch::Program program = pytorch::ReadProgram(module);
  ImportedModel model;
  pytorch::Arguments arguments = ReadArguments(spec, module, weights, model.port);
  if (arguments.values.size() != program.inputs.size()) {
    throw InputError("{} is damaged: its signature does not fit its graph.", spec.path);
  }
  ReadInputUse(OutlineProgram(program, arguments.fuzzed), model.port);
  UserOutputs outputs = KeepOutputs(spec, module, program);
  const Shape& output = outputs.main_shape;
  Shape& input = model.port.shape;
  const bool fixed_batch = input.size() > 1 && output.size() > 1 && input[0] == output[0];
  if (fixed_batch && input[0] > 1) {
    outputs.rows = std::exchange(input[0], 1);
    std::vector<pytorch::Operand> all = program.outputs;
    program.outputs = {all[outputs.main]};
    program.TakeOneRow(arguments.fuzzed, outputs.rows);
    all[outputs.main] = program.outputs[0];
    program.outputs = std::move(all);
  }
  model.runtime = std::make_unique<ExportedRuntime>(std::move(program), std::move(arguments),
                                                    std::move(outputs),
                                                    pytorch::TypeNamed(spec, model.port.type));
  return model;
}

}  // namespace dxp::inline runtimes
