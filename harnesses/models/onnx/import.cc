#include "harnesses/models/onnx/import.h"

#include <ATen/ATen.h>

#include "corpus/error.h"
#include "harnesses/models/graph/executor.h"
#include "harnesses/models/onnx/file/structure.h"
#include "harnesses/models/onnx/lowering.h"
#include "harnesses/models/onnx/ort_runtime.h"
#include "harnesses/models/onnx/outline.h"

namespace dxp {
namespace {

// Sizes and loops that depend on the input show only in a run. Other failures may be the fault of
// this made-up input, so they are left to the run on real ones.
void CheckLimitsInRun(const Graph& graph, Shape shape) {
  if (shape.size() > 1 && shape[0] < 0) shape[0] = 1;
  if (shape.empty() || std::ranges::min(shape) < 0) return;
  try {
    RunFor(graph, {}, at::ones(shape), 1);
  } catch (const Unsupported& error) {
    try {
      std::rethrow_if_nested(error);
    } catch (const onnx::BadFile&) {
      throw;
    } catch (const std::exception&) {
      return;
    }
  }
}

}  // namespace

// The runtime opens last, so that it never sees a file that our checks refuse.
ImportedModel ImportOnnx(const ModelSpec& spec, std::string&& bytes) try {
  const onnx::File file = onnx::ParseFile(spec.path, std::move(bytes));
  const onnx::Ports ports = onnx::ChoosePorts(spec, file.main);
  const onnx::Declaration& input = ports.input;
  ImportedModel model{{input.name, std::string(Info(input.type).name), input.shape}, file.hash};
  const onnx::FileOutline outlined = onnx::OutlineFile(file, input.name);
  ReadInputUse(outlined.outline, model.port);
  try {
    model.graph = onnx::LowerFile(file, ports);
  } catch (const onnx::BadFile&) {
    throw;
  } catch (const std::exception& error) {
    model.black_box_reason = FirstLine(error.what());
  }
  if (model.graph) CheckLimitsInRun(*model.graph, input.shape);
  model.runtime = onnx::OpenRuntime(spec, ports, onnx::HasLoop(file));
  return model;
} catch (const onnx::BadFile& error) {
  throw InputError("{} {}.", spec.path, error.what());
}

}  // namespace dxp
