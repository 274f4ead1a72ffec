#include "harnesses/models/runtimes/torch_script.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/runtime/graph_iterator.h>
#include <torch/version.h>

#include <mutex>

#include "corpus/base/error.h"
#include "harnesses/models/graph/outline.h"
#include "harnesses/models/import/pytorch/script/load.h"
#include "harnesses/models/import/pytorch/script/walk.h"
#include "harnesses/models/import/pytorch/signature.h"
#include "harnesses/models/runtimes/runtime_options.h"
#include "harnesses/models/runtimes/torch_runtime.h"

namespace dxp::inline runtimes {
namespace {

namespace jit = torch::jit;

// The tensors in a result, real or symbolic, in order.
void Collect(const c10::IValue& value, const std::string& name,
             std::vector<pytorch::Output>& outputs, pytorch::Stack& tensors) {
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      const std::string key = entry.key().isString() ? entry.key().toStringRef() : "";
      Collect(entry.value(), key, outputs, tensors);
    }
  } else if (value.isTuple()) {
    const c10::ivalue::Tuple& tuple = value.toTupleRef();
    const auto& fields = tuple.type()->schema();
    for (size_t i = 0; i < tuple.size(); ++i) {
      Collect(tuple.elements()[i], fields ? fields->arguments()[i].name() : "", outputs, tensors);
    }
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) Collect(item, "", outputs, tensors);
  } else if (const c10::IValue tensor = pytorch::Concrete(value); tensor.isTensor()) {
    outputs.push_back({name, !at::isIntegralType(tensor.toTensor().scalar_type(), true),
                       tensor.toTensor().sizes()});
    tensors.push_back(value);
  }
}

// Whether a method assigns to an attribute, or changes one in place.
bool WritesToItself(const jit::Module& root) {
  for (const jit::Module& module : root.modules()) {
    for (const jit::Method& method : module.get_methods()) {
      std::shared_ptr<jit::Graph> graph = method.graph();
      jit::DepthFirstGraphNodeIterator nodes(graph);
      while (const jit::Node* node = nodes.next()) {
        if (node->inputs().empty()) continue;
        const jit::Value* first = node->input(0);
        if (node->kind() == c10::prim::SetAttr && first->type()->is_module()) return true;
        if (first->node()->kind() == c10::prim::GetAttr && node->maybeSchema() != nullptr &&
            node->schema().is_mutable()) {
          return true;
        }
      }
    }
  }
  return false;
}

class ScriptRuntime : public TorchRuntime {
 public:
  ScriptRuntime(ModelSpec spec, const jit::Module& module, pytorch::Arguments arguments,
                at::ScalarType type)
      : TorchRuntime(type),
        spec_(std::move(spec)),
        module_(module),
        arguments_(std::move(arguments)),
        keeps_state_(WritesToItself(module)) {}

  std::string Describe() const override { return "LibTorch " TORCH_VERSION; }

 private:
  Tensors Execute(const at::Tensor& input) const override {
    pytorch::Stack stack;
    for (const c10::IValue& value : arguments_.values) stack.push_back(value.deepcopy());
    stack[arguments_.fuzzed] = input;
    // The optimiser rewrites the graph after a few runs, and the answers with it.
    const jit::GraphOptimizerEnabledGuard untouched(false);
    std::unique_lock lock(mutex_, std::defer_lock);
    if (keeps_state_) lock.lock();
    c10::IValue result;
    try {
      result = module_.get_method("forward")(std::move(stack));
    } catch (const std::exception& error) {
      throw std::runtime_error(pytorch::ScriptCause(error.what()));
    }
    return Flatten(result);
  }

  Tensors Record(pytorch::Recorder& recorder, const c10::IValue& input) const override {
    pytorch::Stack stack;
    for (const c10::IValue& value : arguments_.values) stack.push_back(recorder.Constant(value));
    stack[arguments_.fuzzed] = input;
    return Flatten(pytorch::RecordForward(module_, recorder, std::move(stack)));
  }

  Tensors Flatten(const c10::IValue& result) const {
    std::vector<pytorch::Output> outputs;
    Tensors tensors;
    Collect(result, "", outputs, tensors.values);
    for (const pytorch::Output& output : outputs) tensors.names.push_back(output.name);
    tensors.main = pytorch::ChooseOutput(spec_, outputs);
    return tensors;
  }

  ModelSpec spec_;
  jit::Module module_;
  pytorch::Arguments arguments_;
  bool keeps_state_;
  mutable std::mutex mutex_;
};

// A scripted module does not declare its input's type, so it is taken to be that of the weights.
std::string WeightType(const jit::Module& module) {
  for (const at::Tensor& weight : module.parameters()) {
    if (weight.is_floating_point()) return pytorch::TypeName(weight.scalar_type());
  }
  return "float32";
}

std::vector<pytorch::Parameter> ReadParameters(const jit::Module& module,
                                               const pytorch::Stack& traced) {
  std::vector<pytorch::Parameter> parameters;
  const auto& declared = module.get_method("forward").function().getSchema().arguments();
  for (size_t i = 1; i < declared.size(); ++i) {
    pytorch::Parameter parameter{.port = {declared[i].name(), WeightType(module)},
                                 .preset = declared[i].default_value()};
    c10::TypePtr type = declared[i].type();
    if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
    if (type->kind() == c10::TypeKind::IntType) parameter.kind = pytorch::Parameter::Kind::kInt;
    if (type->kind() == c10::TypeKind::FloatType) parameter.kind = pytorch::Parameter::Kind::kFloat;
    if (type->kind() == c10::TypeKind::BoolType) parameter.kind = pytorch::Parameter::Kind::kBool;
    if (i <= traced.size() && traced[i - 1].isTensor()) {
      const at::Tensor& example = traced[i - 1].toTensor();
      parameter.port.type = pytorch::TypeName(example.scalar_type());
      parameter.port.shape = example.sizes().vec();
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

// Adds the nodes of a block. A branch's result is taken to be any of its blocks' results.
void OutlineBlock(const jit::Block& block, Outline& outline) {
  const auto number = [](c10::ArrayRef<const jit::Value*> values) {
    std::vector<int> numbers;
    for (const jit::Value* value : values) numbers.push_back(static_cast<int>(value->unique()));
    return numbers;
  };
  for (const jit::Node* node : block.nodes()) {
    const std::vector<int> outputs = number(node->outputs());
    for (const jit::Block* inner : node->blocks()) {
      OutlineBlock(*inner, outline);
      const std::vector<int> results = number(inner->outputs());
      for (size_t i = 0; node->kind() == c10::prim::If && i < results.size(); ++i)
        outline.steps.push_back({"identity", {results[i]}, {outputs.at(i)}});
    }
    outline.steps.push_back({node->kind().toQualString(), number(node->inputs()), outputs});
    if (node->kind() != c10::prim::Constant) continue;
    const c10::TypeKind type = node->output()->type()->kind();
    if (type != c10::TypeKind::FloatType && type != c10::TypeKind::IntType) continue;
    if (const auto value = jit::toIValue(node->output()))
      outline.scalars[outputs[0]] = value->toScalar().toDouble();
  }
}

Outline OutlineForward(const jit::Module& module, size_t fuzzed) {
  const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
  jit::Inline(*graph);
  Outline outline{.input = static_cast<int>(graph->inputs().at(fuzzed + 1)->unique())};
  OutlineBlock(*graph->block(), outline);
  return outline;
}

}  // namespace

ImportedModel ImportScript(const ModelSpec& spec, const pytorch::Archive& archive,
                           std::string_view bytes) {
  CheckOptions(spec, {"shape", "type"});
  const jit::Module module = pytorch::LoadScript(archive, bytes);
  if (!module.find_method("forward")) throw InputError("{} has no forward method.", spec.path);
  const std::vector<pytorch::Parameter> parameters =
      ReadParameters(module, pytorch::TracedInputs(archive, bytes));
  pytorch::Arguments arguments = pytorch::BindArguments(spec, parameters);
  ImportedModel model{parameters[arguments.fuzzed].port};
  Port& port = model.port;
  if (port.shape.size() > 1) port.shape[0] = -1;
  port.shape = ShapeOption(spec, "shape").value_or(port.shape);
  if (spec.options.contains("type")) port.type = spec.options.at("type");
  if (!pytorch::IsSaneShape(port.shape)) {
    throw InputError("{} is refused: its input has more than {} values.", spec.path,
                     pytorch::kMaxTensorValues);
  }
  if (port.whole()) ReadInputUse(OutlineForward(module, arguments.fuzzed), port);
  model.runtime = std::make_unique<ScriptRuntime>(spec, module, std::move(arguments),
                                                  pytorch::TypeNamed(spec, port.type));
  return model;
}

}  // namespace dxp::inline runtimes
