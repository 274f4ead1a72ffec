#include "harnesses/models/import/onnx/operators/operator.h"

#include <ATen/ATen.h>

#include "harnesses/models/import/onnx/operators/builder.h"
#include "harnesses/models/import/onnx/operators/families.h"

namespace dxp::onnx {
namespace {

const std::map<std::string_view, const Operator*>& AllOperators() {
  static const auto kAll = [] {
    std::map<std::string_view, const Operator*> all;
    for (const auto family : kFamilies) {
      for (const Operator& one : family()) all[one.name] = &one;
    }
    return all;
  }();
  return kAll;
}

template <typename T>
std::vector<T> ToVector(const at::Tensor& tensor) {
  const at::Tensor host = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  return {host.data_ptr<T>(), host.data_ptr<T>() + host.numel()};
}

}  // namespace

Shape ToInts(const at::Tensor& tensor) { return ToVector<int64_t>(tensor); }

std::vector<double> ToReals(const at::Tensor& tensor) { return ToVector<double>(tensor); }

std::vector<at::Tensor> Inputs::Together() const {
  std::vector<at::Tensor> tensors;
  at::Device device = at::kCPU;
  for (const c10::IValue& input : call.inputs) {
    if (!tensors.emplace_back(input.toTensor()).is_cpu()) device = tensors.back().device();
  }
  if (device.is_cpu()) return tensors;
  for (at::Tensor& tensor : tensors) tensor = tensor.to(device);
  return tensors;
}

at::Tensor Op::Known(size_t i) const { return builder.Known(input(i)); }

Operand Op::Emit(const std::string& op, const Operands& operands,
                 const Attributes& attributes) const {
  return builder.Emit(node.name, op, operands, attributes);
}

Operand Op::Constant(const at::Tensor& tensor, Type type) const {
  return builder.Constant({tensor, type});
}

void Op::MarkQuantized(size_t i) const { dxp::MarkQuantized(builder.graph(), input(i).id); }

void Op::Lack(std::string_view form) const {
  throw Unsupported(fmt::format("we lack the operator {} with {}", node.op, form));
}

const Operator* FindOperator(std::string_view name) {
  const auto found = AllOperators().find(name);
  return found == AllOperators().end() ? nullptr : found->second;
}

std::vector<std::string> OperatorNames() {
  std::vector<std::string> names;
  for (const auto& [name, one] : AllOperators()) names.emplace_back(name);
  return names;
}

}  // namespace dxp::onnx
