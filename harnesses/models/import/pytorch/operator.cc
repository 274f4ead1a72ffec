#include "harnesses/models/import/pytorch/operator.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <set>

namespace dxp::pytorch {

std::string Operator::Stem() const {
  std::string stem = name.substr(name.rfind(':') + 1);
  if (stem.ends_with('_') && !stem.ends_with("__")) stem.pop_back();
  return stem;
}

bool Operator::Writes(size_t argument) const {
  if (schema == nullptr || argument >= schema->arguments().size()) return false;
  const c10::AliasInfo* alias = schema->arguments()[argument].alias_info();
  return alias != nullptr && alias->isWrite();
}

std::optional<size_t> Operator::Find(const std::string& argument) const {
  if (schema == nullptr) return std::nullopt;
  return schema->argumentIndexWithName(argument);
}

std::optional<Operator> FindOperator(const std::string& name, const std::string& overload) {
  const auto handle = c10::Dispatcher::singleton().findSchema({name, overload});
  if (!handle) return std::nullopt;
  const auto run = [op = *handle](Stack& stack) {
    // Python lets a number stand for a tensor, as in `x + 1`; the dispatcher does not.
    const std::vector<c10::Argument>& parameters = op.schema().arguments();
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (stack.at(i).isScalar() && parameters[i].type()->kind() == c10::TypeKind::TensorType) {
        stack[i] = at::native::wrapped_scalar_tensor(stack[i].toScalar());
      }
    }
    op.callBoxed(stack);
  };
  return Operator{name, &handle->schema(), run, handle->hasTag(at::Tag::nondeterministic_seeded),
                  handle->hasTag(at::Tag::dynamic_output_shape)};
}

bool IsForbidden(std::string_view name) {
  static const std::set<std::string_view> kSpaces = {
      "aten",    "prim",   "prims",     "quantized", "_quantized",       "quantized_decomposed",
      "mkl",     "mkldnn", "prepacked", "onednn",    "mkldnn_prepacked", "sparse",
      "profiler"};
  static const std::set<std::string_view> kNames = {
      "aten::save",      "aten::from_file",      "aten::_print",
      "aten::set_",      "aten::manual_seed",    "aten::set_num_threads",
      "prim::rpc_async", "prim::rpc_remote",     "prim::rpc_sync",
      "aten::set",       "aten::_reshape_alias", "aten::_reshape_alias_copy"};
  return !kSpaces.contains(name.substr(0, name.find("::"))) || kNames.contains(name);
}

bool IsSaneShape(c10::IntArrayRef sizes) {
  double values = 1;
  for (const int64_t size : sizes) values *= std::max(std::abs(static_cast<double>(size)), 1.0);
  return values <= static_cast<double>(kMaxTensorValues);
}

bool LiesInStorage(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.has_storage() || tensor.numel() == 0) return true;
  const auto negative = [](int64_t number) { return number < 0; };
  if (tensor.storage_offset() < 0 || std::ranges::any_of(tensor.sizes(), negative) ||
      std::ranges::any_of(tensor.strides(), negative)) {
    return false;
  }
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize(),
                                          tensor.storage_offset()) <= tensor.storage().nbytes();
}

}  // namespace dxp::pytorch
