#include "harnesses/models/runtimes/import_file.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/graph/executor.h"
#include "harnesses/models/graph/vector_layers.h"
#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/lowering.h"
#include "harnesses/models/runtimes/foreign_formats.h"
#include "harnesses/models/runtimes/torch_export.h"
#include "harnesses/models/runtimes/torch_script.h"

namespace dxp::inline runtimes {
namespace {

constexpr size_t kMaxModelBytes = size_t{8} << 30;

// Sizes and loops that depend on the input show only in a run. Other failures may be the fault of
// this made-up input, so they are left to the run on real ones.
void CheckLimitsInRun(Graph graph, Shape shape) {
  if (shape.size() > 1 && shape[0] < 0) shape[0] = 1;
  if (shape.empty() || std::ranges::min(shape) < 0) return;
  UseVectorLayers(graph);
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

std::string ReadModel(const std::string& path) {
  RefuseFolder(path);
  std::string bytes = ReadFile(path, kMaxModelBytes);
  if (bytes.empty()) throw InputError("{} is empty.", path);
  RefuseForeignFile(path, bytes);
  return bytes;
}

// A zip archive that is neither from torch.export nor TorchScript is refused with advice.
ImportedModel ImportPyTorch(const ModelSpec& spec, std::string&& bytes) {
  const pytorch::Archive archive(bytes, spec.path);
  ImportedModel model;
  if (archive.Has("archive_format")) {
    model = ImportExported(spec, archive);
  } else if (archive.Has("constants.pkl")) {
    model = ImportScript(spec, archive, bytes);
  } else {
    RefuseForeignArchive(spec.path, archive.names());
  }
  model.hash = Hash(bytes);
  return model;
}

// The runtime opens last, so that it never sees a file that our checks refuse.
ImportedModel ImportOnnx(const ModelSpec& spec, std::string&& bytes, const OnnxOpener& open) try {
  onnx::File file = onnx::ParseFile(spec.path, std::move(bytes));
  const onnx::Ports ports = onnx::ChoosePorts(spec, file);
  const onnx::Declaration& input = ports.input;
  ImportedModel model{{.name = input.name, .shape = input.shape, .inputs = ports.fields},
                      file.hash};
  const bool strings = input.type == onnx::Type::kString;
  model.port.type = strings ? "string" : onnx::Info(input.type).name;
  if (!strings) ReadInputUse(ports.outline, model.port);
  model.class_names = ports.class_names;
  for (const onnx::OutputPort& output : ports.outputs) model.endings.push_back(output.ending);
  try {
    model.graph = onnx::LowerFile(file, ports);
    model.whole_graph = onnx::LowerWholeFile(file, ports);
  } catch (const onnx::BadFile&) {
    throw;
  } catch (const std::exception& error) {
    model.black_box_reason = FirstLine(error.what());
  }
  // The file's own form of the weights is freed before the runtime reads them again.
  const bool loops = onnx::HasLoop(file);
  file = {};
  for (std::optional<Graph>* graph : {&model.graph, &model.whole_graph}) {
    if (*graph) DropUnused(**graph);
  }
  if (model.graph && ports.fields.empty()) CheckLimitsInRun(*model.graph, input.shape);
  model.runtime = open(spec, ports, loops);
  return model;
} catch (const onnx::BadFile& error) {
  throw InputError("{} {}.", spec.path, error.what());
}

}  // namespace dxp::inline runtimes
