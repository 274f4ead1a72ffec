#include "harnesses/models/onnx/import.h"

#include "corpus/error.h"
#include "harnesses/models/onnx/lowering.h"
#include "harnesses/models/onnx/ort_runtime.h"

namespace dxp {
namespace {

// A file's names may hold anything, and ours is one line on a terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return FirstLine(text);
}

}  // namespace

// The runtime opens last, so that it never sees a file that our checks refuse.
ImportedModel ImportOnnx(const ModelSpec& spec, std::string_view bytes) try {
  const onnx::File file = onnx::ParseFile(spec.path, bytes);
  const onnx::Ports ports = onnx::ChoosePorts(spec, file.main);
  const onnx::Declaration& input = ports.input;
  ImportedModel model{{input.name, std::string(Info(input.type).name), input.shape}, file.hash};
  try {
    model.graph = onnx::LowerFile(file, ports);
  } catch (const onnx::BadFile&) {
    throw;
  } catch (const std::exception& error) {
    model.black_box_reason = Printable(FirstLine(error.what()));
  }
  model.runtime = onnx::OpenRuntime(spec, ports);
  return model;
} catch (const onnx::BadFile& error) {
  throw InputError("{} {}.", spec.path, Printable(error.what()));
}

}  // namespace dxp
