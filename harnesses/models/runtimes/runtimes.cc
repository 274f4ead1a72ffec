#include "harnesses/models/runtimes/runtimes.h"

#include "corpus/formats/zip.h"
#include "harnesses/models/runtimes/command.h"
#include "harnesses/models/runtimes/import_file.h"
#include "harnesses/models/runtimes/onnx_runtime.h"
#include "harnesses/models/runtimes/python_runtime.h"

namespace dxp::inline runtimes {
namespace {

struct RuntimeType {
  bool (*takes)(const ModelSpec& spec, std::string_view bytes);
  ImportedModel (*import)(const ModelSpec& spec, std::string&& bytes);
};

// ONNX has no magic number, so it comes last.
constexpr std::array kRuntimes = {
    RuntimeType{[](const ModelSpec& spec, std::string_view) { return IsCommand(spec); },
                [](const ModelSpec& spec, std::string&&) { return ImportCommand(spec); }},
    RuntimeType{RunsInPython, ImportInPython},
    RuntimeType{[](const ModelSpec&, std::string_view bytes) { return IsZip(bytes); },
                ImportPyTorch},
    RuntimeType{[](const ModelSpec&, std::string_view) { return true; },
                [](const ModelSpec& spec, std::string&& bytes) {
                  return ImportOnnx(spec, std::move(bytes), OpenRuntime);
                }},
};

}  // namespace

ImportedModel ImportModel(const ModelSpec& spec) {
  std::string bytes = IsCommand(spec) || IsInMemory(spec.path) ? "" : ReadModel(spec.path);
  const auto takes = [&](const RuntimeType& type) { return type.takes(spec, bytes); };
  return std::ranges::find_if(kRuntimes, takes)->import(spec, std::move(bytes));
}

}  // namespace dxp::inline runtimes
