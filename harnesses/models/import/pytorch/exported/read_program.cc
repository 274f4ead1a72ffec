#include "harnesses/models/import/pytorch/exported/read_program.h"

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

#include <cmath>
#include <map>
#include <set>

#include "harnesses/models/import/pytorch/exported/json_values.h"
#include "harnesses/models/import/pytorch/operator.h"

namespace dxp::pytorch {
namespace {

// torch.export keeps a `with torch.autocast(...)` block as a graph without casts. They are left to
// LibTorch's dispatcher, for which autocast must be on while each of the block's operators runs.

struct Autocast {
  at::ScalarType type = at::kBFloat16;
  bool for_cpu = true;
};

// Turns autocast on for one kind of device in this thread. Its cache of cast weights stays off,
// since it would keep every input that needs a gradient.
class AutocastGuard {
 public:
  AutocastGuard(at::DeviceType device, at::ScalarType type)
      : device_(device),
        enabled_(at::autocast::is_autocast_enabled(device)),
        cached_(at::autocast::is_autocast_cache_enabled()),
        type_(at::autocast::get_autocast_dtype(device)) {
    Set(true, false, type);
  }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() { Set(enabled_, cached_, type_); }

 private:
  void Set(bool enabled, bool cached, at::ScalarType type) const {
    at::autocast::set_autocast_enabled(device_, enabled);
    at::autocast::set_autocast_cache_enabled(cached);
    at::autocast::set_autocast_dtype(device_, type);
  }

  at::DeviceType device_;
  bool enabled_;
  bool cached_;
  at::ScalarType type_;
};

bool GivesFloat32(const Json& node, const Json& graph) {
  const Json& outputs = node.at("outputs");
  if (outputs.empty() || !outputs[0].contains("as_tensor")) return false;
  const std::string name = outputs[0].at("as_tensor").at("name");
  return ReadType(graph.at("tensor_values").at(name).at("dtype")) == at::kFloat;
}

// What holds inside a block, from the inputs of its node and what holds around it. A block for
// another device than its tensors' changes nothing, as in PyTorch.
std::optional<Autocast> ReadAutocast(const Json& inputs, const std::optional<Autocast>& around) {
  const auto argument = [&](size_t at) -> const Json& { return inputs.at(at).at("arg"); };
  const std::string device = argument(0).at("as_string");
  const Json& tensors = argument(4).at("as_graph").at("graph").at("tensor_values");
  const auto is_there = [&](const Json& tensor) {
    return tensor.at("device").at("type") == device;
  };
  if (std::none_of(tensors.begin(), tensors.end(), is_there)) return around;
  if (!argument(2).at("as_bool").get<bool>()) return std::nullopt;
  const bool for_cpu = device == "cpu";
  if (!argument(1).contains("as_scalar_type"))
    return Autocast{for_cpu ? at::kBFloat16 : at::kHalf, for_cpu};
  return Autocast{ReadType(argument(1).at("as_scalar_type")), for_cpu};
}

// The operator of `node`, a node of `graph`, as it runs inside such a block.
Operator UnderAutocast(Operator op, const Autocast& autocast, const Json& node, const Json& graph) {
  // A GPU keeps more operators in float32 than the CPU does, such as exp, sum and softmax, which
  // would overflow here and not there. The file says which ones gave float32.
  if (!autocast.for_cpu && GivesFloat32(node, graph)) {
    op.run = [run = op.run](Stack& stack) {
      for (c10::IValue& value : stack) {
        if (value.isTensor() && value.toTensor().defined() &&
            at::isReducedFloatingType(value.toTensor().scalar_type())) {
          value = value.toTensor().to(at::kFloat);
        }
      }
      run(stack);
    };
    return op;
  }
  op.run = [run = op.run, type = autocast.type](Stack& stack) {
    const AutocastGuard on_cpu(at::kCPU, type);
    const AutocastGuard on_gpu(at::kCUDA, type);  // Gradients may be computed there.
    run(stack);
  };
  return op;
}

// Operators of exported graphs that PyTorch implements in Python, and LibTorch therefore lacks.

// Doubles hold every size exactly, and dividing them by zero does not stop the process.
struct SizeOperator {
  enum class Result { kAsArguments, kInt, kFloat, kBool };

  Result result;
  double (*apply)(double, double);
};

using enum SizeOperator::Result;

const std::map<std::string, SizeOperator> kSizeOperators = {
    {"_operator.add", {kAsArguments, [](double a, double b) { return a + b; }}},
    {"_operator.sub", {kAsArguments, [](double a, double b) { return a - b; }}},
    {"_operator.mul", {kAsArguments, [](double a, double b) { return a * b; }}},
    {"_operator.floordiv", {kAsArguments, [](double a, double b) { return std::floor(a / b); }}},
    {"_operator.mod",
     {kAsArguments, [](double a, double b) { return a - (b * std::floor(a / b)); }}},
    {"_operator.pow", {kAsArguments, [](double a, double b) { return std::pow(a, b); }}},
    {"_operator.neg", {kAsArguments, [](double a, double) { return -a; }}},
    {"_operator.pos", {kAsArguments, [](double a, double) { return a; }}},
    {"torch.sym_max", {kAsArguments, [](double a, double b) { return std::max(a, b); }}},
    {"torch.sym_min", {kAsArguments, [](double a, double b) { return std::min(a, b); }}},
    {"_operator.truediv", {kFloat, [](double a, double b) { return a / b; }}},
    {"torch.sym_float", {kFloat, [](double a, double) { return a; }}},
    {"torch._sym_sqrt", {kFloat, [](double a, double) { return std::sqrt(a); }}},
    {"torch.sym_int", {kInt, [](double a, double) { return std::trunc(a); }}},
    {"math.trunc", {kInt, [](double a, double) { return std::trunc(a); }}},
    {"_operator.eq", {kBool, [](double a, double b) -> double { return a == b; }}},
    {"_operator.ne", {kBool, [](double a, double b) -> double { return a != b; }}},
    {"_operator.lt", {kBool, [](double a, double b) -> double { return a < b; }}},
    {"_operator.le", {kBool, [](double a, double b) -> double { return a <= b; }}},
    {"_operator.gt", {kBool, [](double a, double b) -> double { return a > b; }}},
    {"_operator.ge", {kBool, [](double a, double b) -> double { return a >= b; }}},
    {"_operator.and_", {kBool, [](double a, double b) -> double { return a != 0 && b != 0; }}},
    {"_operator.or_", {kBool, [](double a, double b) -> double { return a != 0 || b != 0; }}},
    {"torch.sym_not", {kBool, [](double a, double) -> double { return a == 0; }}},
};

// Arguments: input, scale, zero point, the axis if per channel, least and largest whole number.
void Quantise(Stack& stack, bool per_channel, bool back) {
  const at::Tensor input = stack.at(0).toTensor().to(at::kFloat);
  const auto parameter = [&](const c10::IValue& value) {
    if (value.isNone()) return at::zeros({}, input.options());
    if (!value.isTensor()) return at::scalar_tensor(value.toScalar(), input.options());
    std::vector<int64_t> shape(input.dim(), 1);
    if (per_channel) shape.at(c10::maybe_wrap_dim(stack.at(3).toInt(), input.dim())) = -1;
    return value.toTensor().to(at::kFloat).reshape(shape);
  };
  const at::Tensor scale = parameter(stack.at(1));
  const at::Tensor zero = parameter(stack.at(2));
  if (back) {
    stack = {(input - zero) * scale};
    return;
  }
  const auto bound = [&](size_t at) {
    const c10::IValue& value = stack.at(at + (per_channel ? 1 : 0));
    return value.isTensor() ? value.toTensor().item<double>() : value.toScalar().toDouble();
  };
  const at::Tensor steps = input * scale.reciprocal();
  const at::Tensor rounded = steps.detach().round() + zero;
  const at::Tensor clamped = rounded.clamp(bound(3), bound(4));
  // A value at an end of the range, such as a black pixel, is not saturated and keeps its gradient.
  stack = {clamped + at::where(clamped == rounded, steps - steps.detach(), 0)};
}

// Arithmetic on sizes, by its target in the archive: "_operator.mul", "torch.sym_max".
std::optional<Operator> FindSizeOperator(const std::string& target) {
  const auto found = kSizeOperators.find(target);
  if (found == kSizeOperators.end()) return std::nullopt;
  return Operator{.name = target, .run = [op = found->second](Stack& stack) {
                    const double value = op.apply(stack.at(0).toScalar().toDouble(),
                                                  stack.back().toScalar().toDouble());
                    const bool real = stack.front().isDouble() || stack.back().isDouble();
                    if (op.result == kBool) {
                      stack = {value != 0};
                    } else if (op.result == kFloat || (op.result == kAsArguments && real)) {
                      stack = {value};
                    } else {
                      stack = {c10::Scalar(value).toLong()};
                    }
                  }};
}

// The quantisation of torch.export, such as "quantized_decomposed::quantize_per_tensor". Whole
// numbers are carried as floats, and gradients pass straight through the rounding.
std::optional<Operator> FindQuantisationOperator(const std::string& name) {
  for (const bool back : {false, true}) {
    for (const bool per_channel : {false, true}) {
      if (name != fmt::format("quantized_decomposed::{}quantize_per_{}", back ? "de" : "",
                              per_channel ? "channel" : "tensor")) {
        continue;
      }
      return Operator{.name = name,
                      .run = [=](Stack& stack) { Quantise(stack, per_channel, back); }};
    }
  }
  return std::nullopt;
}

constexpr int kMaxNesting = 16;
constexpr std::string_view kOps = "torch.ops.";

// A target is "torch.ops.aten.add.Tensor", or a Python function.
Operator FindTarget(const std::string& target) {
  if (const auto op = FindSizeOperator(target)) return *op;
  const size_t last = target.rfind('.');
  const size_t dot = target.find('.', kOps.size());
  if (target.starts_with(kOps) && dot < last) {
    const std::string name = target.substr(kOps.size(), dot - kOps.size()) +
                             "::" + target.substr(dot + 1, last - dot - 1);
    const std::string overload = target.ends_with(".default") ? "" : target.substr(last + 1);
    if (const auto op = FindQuantisationOperator(name)) return *op;
    if (const auto op = FindOperator(name, overload)) {
      if (!IsForbidden(name)) return *op;
      throw std::runtime_error(fmt::format("it calls {}, which a model may not do", name));
    }
  }
  throw std::runtime_error(fmt::format(
      "LibTorch lacks its operator {:?}. Run the model in Python as cmd:PROGRAM", target));
}

class Reader {
 public:
  Reader(const std::set<std::string>& parents, int depth, std::optional<Autocast> autocast)
      : parents_(parents), depth_(depth), autocast_(autocast) {
    if (depth > kMaxNesting) throw std::runtime_error("its graphs are nested too deeply");
  }

  Program Read(const Json& graph) && {
    for (const Json& input : graph.at("inputs")) {
      const int value = Define(input).value;
      program_.inputs.push_back(value >= 0 ? value : program_.values++);
    }
    program_.outputs = ReadBody(graph);
    return std::move(program_);
  }

 private:
  Operand Define(const Json& argument) {
    return ReadOperand(argument,
                       [&](const std::string& name) { return names_[name] = program_.values++; });
  }

  Operand Use(const Json& argument) const {
    return ReadOperand(argument, [&](const std::string& name) {
      if (names_.contains(name)) return names_.at(name);
      throw std::runtime_error(fmt::format("it uses {:?} before computing it", name));
    });
  }

  std::vector<Operand> ReadBody(const Json& graph) {
    for (const Json& node : graph.at("nodes")) {
      const std::string target = node.at("target");
      if (target == "torch.ops.higher_order.wrap_with_set_grad_enabled") {
        Inline(node, 1, autocast_);
      } else if (target == "torch.ops.higher_order.wrap_with_autocast") {
        Inline(node, 4, ReadAutocast(node.at("inputs"), autocast_));
      } else if (target == "torch.ops.higher_order.cond") {
        Add(node, ReadBranches(node.at("inputs")));
      } else if (!target.starts_with("torch.ops.aten._assert_tensor_metadata.")) {
        Operator op = FindTarget(target);
        if (autocast_) op = UnderAutocast(std::move(op), *autocast_, node, graph);
        Add(node, ReadCall(op, node.at("inputs")));
      }
    }
    std::vector<Operand> outputs;
    for (const Json& output : graph.at("outputs")) outputs.push_back(Use(output));
    return outputs;
  }

  // The node's argument number `at` is a graph, and those after it are the graph's inputs.
  void Inline(const Json& node, size_t at, const std::optional<Autocast>& autocast) {
    const Json& inputs = node.at("inputs");
    const Program inner = ReadInner(inputs.at(at), autocast);
    std::vector<int> renamed(inner.values);
    for (int& value : renamed) value = program_.values++;
    for (const int input : inner.inputs) renamed[input] = Use(inputs.at(++at).at("arg")).value;
    const std::function<void(std::vector<Operand>&)> rename = [&](std::vector<Operand>& operands) {
      for (Operand& operand : operands) {
        if (operand.value >= 0) operand.value = renamed[operand.value];
        rename(operand.items);
      }
    };
    for (Step step : inner.steps) {
      rename(step.arguments);
      rename(step.results);
      program_.steps.push_back(std::move(step));
    }
    Step pass{{.name = "aten::alias", .run = [](Stack&) {}}, inner.outputs};
    rename(pass.arguments);
    for (size_t i = 0; i < node.at("outputs").size(); ++i) {
      program_.steps.push_back(
          {pass.op, {pass.arguments.at(i)}, {Define(node.at("outputs").at(i))}});
    }
  }

  Program ReadInner(const Json& input, const std::optional<Autocast>& autocast) const {
    return Reader(parents_, depth_ + 1, autocast).Read(input.at("arg").at("as_graph").at("graph"));
  }

  Step ReadBranches(const Json& inputs) const {
    Step step{{.name = "higher_order::cond"}, {Use(inputs.at(0).at("arg"))}};
    const std::vector<Operand> operands = Use(inputs.at(3).at("arg")).items;
    step.arguments.insert(step.arguments.end(), operands.begin(), operands.end());
    step.op.run = [yes = ReadInner(inputs.at(1), autocast_),
                   no = ReadInner(inputs.at(2), autocast_)](Stack& stack) {
      const bool taken = stack[0].isTensor() ? stack[0].toTensor().is_nonzero() : stack[0].toBool();
      stack = (taken ? yes : no).Run({stack.begin() + 1, stack.end()});
    };
    return step;
  }

  Step ReadCall(const Operator& op, const Json& inputs) const {
    Step step{op};
    if (op.schema == nullptr) {
      for (const Json& input : inputs) step.arguments.push_back(Use(input.at("arg")));
      return step;
    }
    for (const c10::Argument& parameter : op.schema->arguments()) {
      const auto given = std::ranges::find_if(
          inputs, [&](const Json& input) { return input.at("name") == parameter.name(); });
      if (given == inputs.end() && !parameter.default_value()) {
        throw std::runtime_error(
            fmt::format("{} lacks its argument {}", op.name, parameter.name()));
      }
      step.arguments.push_back(Conform(
          given != inputs.end() ? Use(given->at("arg")) : Literal(*parameter.default_value()),
          parameter));
    }
    return step;
  }

  void Add(const Json& node, Step step) {
    for (const Json& output : node.at("outputs")) step.results.push_back(Define(output));
    // The innermost module comes last: "...;key,path,class".
    const std::string stack = node.at("metadata").value("nn_module_stack", "");
    const size_t end = stack.rfind(',');
    if (end != std::string::npos && end > 0) {
      const size_t start = stack.rfind(',', end - 1) + 1;
      step.module = stack.substr(start, end - start);
    }
    step.leaf = !parents_.contains(step.module);
    program_.steps.push_back(std::move(step));
  }

  const std::set<std::string>& parents_;  // The modules that have children.
  int depth_;
  std::optional<Autocast> autocast_;
  std::map<std::string, int> names_;
  Program program_;
};

}  // namespace

Program ReadProgram(const Json& graph_module) {
  std::set<std::string> parents;
  for (const Json& module : graph_module.at("module_call_graph")) {
    const std::string path = module.at("fqn");
    if (const size_t dot = path.rfind('.'); dot != std::string::npos) {
      parents.insert(path.substr(0, dot));
    }
  }
  return Reader(parents, 0, std::nullopt).Read(graph_module.at("graph"));
}

}  // namespace dxp::pytorch
