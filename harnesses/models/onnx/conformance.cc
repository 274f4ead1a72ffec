#include "harnesses/models/onnx/conformance.h"

#include "corpus/files.h"
#include "harnesses/models/onnx/builder.h"
#include "harnesses/models/onnx/file/structure.h"
#include "harnesses/models/onnx/lowering.h"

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
