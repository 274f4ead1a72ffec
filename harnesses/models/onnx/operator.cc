#include "harnesses/models/onnx/operator.h"

#include <algorithm>

namespace dxp::onnx {

const Operator* FindOperator(std::string_view name) {
  for (const auto& family : {ArithmeticOperators(), LayerOperators(), ShapeOperators()}) {
    const auto found = std::ranges::find(family, name, &Operator::name);
    if (found != family.end()) return &*found;
  }
  return nullptr;
}

}  // namespace dxp::onnx
