#include "harnesses/models/torch/exported/read_program.h"

#include <ATen/ATen.h>

#include <set>

#include "harnesses/models/torch/exported/autocast.h"
#include "harnesses/models/torch/exported/python_operators.h"

namespace dxp::pytorch {
namespace {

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
