#include "harnesses/models/import/pytorch/exported/program.h"

#include <ATen/ATen.h>

#include <ranges>

#include "corpus/base/error.h"

namespace dxp::pytorch {
namespace {

void ForEachValue(std::span<const Operand> operands, const std::function<void(int)>& visit) {
  for (const Operand& operand : operands) {
    if (operand.value >= 0) visit(operand.value);
    ForEachValue(operand.items, visit);
  }
}

// A program's values during one run. Each is freed after its last use.
class Frame {
 public:
  Frame(const Program& program, Stack arguments) : values_(program.values), uses_(program.values) {
    const auto count = [&](int value) { ++uses_[value]; };
    for (const Step& step : program.steps) ForEachValue(step.arguments, count);
    ForEachValue(program.outputs, count);
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      values_[program.inputs[i]] = std::move(arguments.at(i));
    }
  }

  Stack Read(const std::vector<Operand>& operands) {
    Stack stack;
    for (const Operand& operand : operands) {
      if (operand.value >= 0) {
        c10::IValue& value = values_[operand.value];
        stack.push_back(--uses_[operand.value] == 0 ? std::move(value) : value);
      } else if (operand.literal.isList()) {
        c10::impl::GenericList list(operand.literal.toList().elementType());
        for (c10::IValue& item : Read(operand.items)) list.push_back(std::move(item));
        stack.emplace_back(std::move(list));
      } else {
        stack.push_back(operand.literal);
      }
    }
    return stack;
  }

  void Write(const std::vector<Operand>& operands, c10::ArrayRef<c10::IValue> results) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].value >= 0) values_[operands[i].value] = results.at(i);
      if (!operands[i].items.empty()) Write(operands[i].items, results.at(i).toListRef());
    }
  }

 private:
  Stack values_;
  std::vector<int> uses_;
};

}  // namespace

std::vector<bool> Program::WrittenInputs() const {
  std::vector<bool> written(values);
  for (const Step& step : std::views::reverse(steps)) {
    bool result_written = false;
    ForEachValue(step.results, [&](int value) { result_written |= written[value]; });
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      const bool viewed = step.op.schema != nullptr && result_written &&
                          step.op.schema->arguments()[i].alias_info() != nullptr;
      // Normalisation in training mode updates these, which its schema does not tell.
      const auto training = step.op.Find("training");
      const bool updated = training && step.arguments[*training].literal == c10::IValue(true) &&
                           step.op.schema->arguments()[i].name().starts_with("running_");
      if (!viewed && !updated && !step.op.Writes(i)) continue;
      ForEachValue({&step.arguments[i], 1}, [&](int value) { written[value] = true; });
    }
  }
  std::vector<bool> result;
  result.reserve(inputs.size());
  for (const int input : inputs) result.push_back(written[input]);
  return result;
}

void Program::TakeOneRow(size_t input, int64_t rows) {
  const Operator repeat{.name = "dxp::repeat_row", .run = [rows](Stack& stack) {
                          stack[0] = at::cat(std::vector(rows, stack[0].toTensor()));
                        }};
  const Operator first{.name = "dxp::first_row",
                       .run = [](Stack& stack) { stack[0] = stack[0].toTensor().narrow(0, 0, 1); }};
  const int batch = std::exchange(inputs[input], values++);
  steps.insert(steps.begin(), {repeat, {{inputs[input]}}, {{batch}}});
  steps.push_back({first, outputs, {{values++}}});
  outputs = steps.back().results;
}

Stack Program::Run(Stack arguments) const {
  Frame frame(*this, std::move(arguments));
  for (const Step& step : steps) {
    Stack stack = frame.Read(step.arguments);
    try {
      step.op.run(stack);
    } catch (const std::exception& error) {
      const std::string place = step.module.empty() ? "" : " in " + step.module;
      throw std::runtime_error(
          fmt::format("{}{}: {}", step.op.name, place, FirstLine(error.what())));
    }
    frame.Write(step.results, stack);
  }
  return frame.Read(outputs);
}

Stack Program::Record(Recorder& recorder, Stack arguments) const {
  Frame frame(*this, std::move(arguments));
  for (const Step& step : steps) {
    if (step.op.name == "higher_order::cond") throw Unsupported("it branches with torch.cond");
    frame.Write(step.results,
                recorder.Apply(step.op, frame.Read(step.arguments), step.module, step.leaf));
  }
  return frame.Read(outputs);
}

}  // namespace dxp::pytorch
