#include "harnesses/models/runtimes/runtimes.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/runtimes/foreign_formats.h"
#include "harnesses/models/runtimes/torch_export.h"
#include "harnesses/models/runtimes/torch_script.h"
#include "harnesses/models/runtimes/command.h"
#include "harnesses/models/runtimes/onnx_runtime.h"
#include "corpus/formats/zip.h"

namespace dxp {
namespace {

constexpr size_t kMaxModelBytes = size_t{8} << 30;

// A zip archive that is neither from torch.export nor TorchScript is refused with advice.
ImportedModel ImportPyTorch(const ModelSpec& spec, std::string&& bytes) {
  const pytorch::Archive archive(bytes, spec.path);
  ImportedModel model;
  if (archive.Has("archive_format")) {
    model = pytorch::ImportExported(spec, archive);
  } else if (archive.Has("constants.pkl")) {
    model = pytorch::ImportScript(spec, archive, bytes);
  } else {
    RefuseForeignArchive(spec.path, archive.names());
  }
  model.hash = Hash(bytes);
  return model;
}

struct RuntimeType {
  bool (*takes)(const ModelSpec& spec, std::string_view bytes);
  ImportedModel (*import)(const ModelSpec& spec, std::string&& bytes);
};

// ONNX has no magic number, so it comes last.
constexpr std::array kRuntimes = {
    RuntimeType{[](const ModelSpec& spec, std::string_view) { return IsCommand(spec); },
                [](const ModelSpec& spec, std::string&&) { return ImportCommand(spec); }},
    RuntimeType{[](const ModelSpec&, std::string_view bytes) { return IsZip(bytes); }, ImportPyTorch},
    RuntimeType{[](const ModelSpec&, std::string_view) { return true; }, ImportOnnx},
};

std::string ReadModel(const std::string& path) {
  RefuseFolder(path);
  std::string bytes = ReadFile(path, kMaxModelBytes);
  if (bytes.empty()) throw InputError("{} is empty.", path);
  RefuseForeignFile(path, bytes);
  return bytes;
}

}  // namespace

ImportedModel ImportModel(const ModelSpec& spec) {
  std::string bytes = IsCommand(spec) ? "" : ReadModel(spec.path);
  const auto takes = [&](const RuntimeType& type) { return type.takes(spec, bytes); };
  return std::ranges::find_if(kRuntimes, takes)->import(spec, std::move(bytes));
}



}  // namespace dxp
