#include "tests/tools/conformance.h"

#include <ATen/ATen.h>

#include "corpus/base/files.h"
#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/lowering.h"
#include "harnesses/models/import/onnx/operators/builder.h"

namespace dxp::onnx {

std::vector<PlainTensor> EvaluateFile(const std::string& path) {
  const File file = ParseFile(path, ReadFile(path));
  const Names wanted = OutputNames(file.main);
  RequireOperators(file, wanted);
  Builder builder(file);
  Scope scope;
  std::vector<PlainTensor> outputs;
  for (const Operand output : builder.Lower(file.main, scope, wanted)) {
    const c10::IValue& value = builder.graph().constants.at(output.id).value();
    for (const at::Tensor& tensor :
         value.isTensor() ? std::vector{value.toTensor()} : value.toTensorVector()) {
      outputs.push_back({tensor.sizes().vec(), ToReals(tensor)});
    }
  }
  return outputs;
}

}  // namespace dxp::onnx
