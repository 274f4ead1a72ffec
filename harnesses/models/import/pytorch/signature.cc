#include "harnesses/models/import/pytorch/signature.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <array>

#include "corpus/base/error.h"
#include "harnesses/models/graph/output_kinds.h"
#include "harnesses/models/import/pytorch/operator.h"

namespace dxp::pytorch {
namespace {

constexpr auto kTypes = std::to_array<std::pair<at::ScalarType, std::string_view>>({
    {at::kFloat, "float32"},
    {at::kDouble, "float64"},
    {at::kHalf, "float16"},
    {at::kBFloat16, "bfloat16"},
    {at::kByte, "uint8"},
    {at::kChar, "int8"},
    {at::kShort, "int16"},
    {at::kInt, "int32"},
    {at::kLong, "int64"},
    {at::kBool, "bool"},
});

c10::IValue Fix(const ModelSpec& spec, const Parameter& parameter, const FixedInput& fixed) {
  const std::vector<double>& values = fixed.values;
  Shape shape = fixed.shape.empty() ? parameter.port.shape : fixed.shape;
  if (shape.empty() && values.size() > 1) shape = {std::ssize(values)};
  for (int64_t& size : shape) size = size < 0 ? 1 : size;
  if (parameter.kind != Parameter::Kind::kTensor) shape = {};
  if (!IsSaneShape(shape) || (values.size() != 1 && std::ssize(values) != Volume(shape))) {
    throw InputError("the input {} of {} has the shape [{}], but {} values are given for it.",
                     parameter.port.name, spec.path, Describe(shape), values.size());
  }
  if (parameter.kind == Parameter::Kind::kInt) return static_cast<int64_t>(values[0]);
  if (parameter.kind == Parameter::Kind::kFloat) return values[0];
  if (parameter.kind == Parameter::Kind::kBool) return values[0] != 0;
  const at::Tensor tensor = at::tensor(values).to(TypeNamed(spec, parameter.port.type));
  return values.size() == 1 ? tensor[0].expand(shape).contiguous() : tensor.view(shape);
}

}  // namespace

Arguments BindArguments(const ModelSpec& spec, const std::vector<Parameter>& parameters) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.port.name);
  const auto require = [&](const std::string& name) {
    if (std::ranges::find(names, name) != names.end()) return;
    throw InputError("{} has no input {}. Its inputs are: {}.", spec.path, name,
                     fmt::join(names, ", "));
  };
  if (!spec.input.empty()) require(spec.input);
  for (const auto& [name, fixed] : spec.fixed_inputs) require(name);

  const auto fuzzed = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
    const std::string& name = parameter.port.name;
    return parameter.kind == Parameter::Kind::kTensor && !spec.fixed_inputs.contains(name) &&
           (spec.input.empty() || spec.input == name);
  });
  if (fuzzed == parameters.end()) throw InputError("{} has no tensor input to fuzz.", spec.path);
  Arguments arguments{.fuzzed = static_cast<size_t>(fuzzed - parameters.begin())};
  for (const Parameter& parameter : parameters) {
    const auto fixed = spec.fixed_inputs.find(parameter.port.name);
    if (&parameter == &*fuzzed) {
      arguments.values.emplace_back();
    } else if (fixed != spec.fixed_inputs.end()) {
      arguments.values.push_back(Fix(spec, parameter, fixed->second));
    } else if (parameter.preset) {
      arguments.values.push_back(*parameter.preset);
    } else {
      throw InputError("{} has the inputs {}. Give {} a fixed value in a harness file.", spec.path,
                       fmt::join(names, ", "), parameter.port.name);
    }
  }
  return arguments;
}

size_t ChooseOutput(const ModelSpec& spec, const std::vector<Output>& outputs) {
  if (outputs.empty()) throw InputError("{} returns no tensor.", spec.path);
  const std::string wanted = spec.output.empty() ? "logits" : spec.output;
  std::vector<std::string> names;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].name == wanted || std::to_string(i) == wanted) return i;
    names.push_back(outputs[i].name.empty() ? std::to_string(i) : outputs[i].name);
  }
  if (!spec.output.empty()) {
    throw InputError("{} has no output {}. Its outputs are: {}.", spec.path, spec.output,
                     fmt::join(names, ", "));
  }
  const auto rank = [](const Output& output) {
    return std::pair(output.real, WeighOutput(output.name, output.shape));
  };
  return std::ranges::max_element(outputs, {}, rank) - outputs.begin();
}

std::string TypeName(at::ScalarType type) {
  for (const auto& [known, name] : kTypes) {
    if (known == type) return std::string(name);
  }
  return c10::toString(type);
}

at::ScalarType TypeNamed(const ModelSpec& spec, const std::string& name) {
  for (const auto& [type, known] : kTypes) {
    if (known == name) return type;
  }
  throw InputError("{} cannot take an input of type {}. Types are named as in NumPy: uint8.",
                   spec.path, name);
}

}  // namespace dxp::pytorch
