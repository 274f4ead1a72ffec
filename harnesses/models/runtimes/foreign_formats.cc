#include "harnesses/models/runtimes/foreign_formats.h"

#include <array>

#include "corpus/base/error.h"
#include "corpus/base/files.h"

namespace dxp::inline runtimes {
namespace {

using std::literals::operator""sv;

constexpr std::string_view kFromPyTorch =
    "Load the model in PyTorch and save it with "
    "torch.export.save(torch.export.export(model.eval(), (example,)), \"model.pt2\").";
constexpr std::string_view kFromKeras =
    "Load it in Keras and save it with model.export(\"model.onnx\", format=\"onnx\").";
constexpr std::string_view kFromSavedModel =
    "Convert it with python -m tf2onnx.convert --saved-model FOLDER --output model.onnx.";
constexpr std::string_view kFromPickle =
    "Load it in Python, and save it with torch.export.save or convert it to ONNX (skl2onnx does "
    "that for scikit-learn).";
constexpr std::string_view kAsCommand = "Run it in its own runtime through cmd:PROGRAM.";
constexpr std::string_view kUsable = "Give an ONNX, .pt2, TorchScript or TFLite file.";

struct Foreign {
  std::string_view mark;  // Bytes of a file, or the name of a member.
  std::string_view what;
  std::string_view advice;
  size_t offset = 0;
};

constexpr std::string_view kPickle = "a Python pickle, which is never opened";
constexpr auto kFiles = std::to_array<Foreign>({
    {"version https://git-lfs", "a Git LFS pointer, not the model", "Fetch it with git lfs pull."},
    {"/annex/objects/", "a git-annex pointer, not the model", "Fetch it with git annex get."},
    {"\x80\x02", kPickle, kFromPickle},
    {"\x80\x03", kPickle, kFromPickle},
    {"\x80\x04", kPickle, kFromPickle},
    {"\x80\x05", kPickle, kFromPickle},
    // The upper half of the header's length, and the start of the header.
    {"\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph", kFromPyTorch, 4},
    {"\x89HDF\r\n", "a Keras HDF5 file", kFromKeras},
    {"PTMF", "a PyTorch Mobile flatbuffer", kFromPyTorch, 4},
    {"ET12", "an ExecuTorch program", kAsCommand, 4},
    {"ORTM", "in ONNX Runtime's own format", "Give the .onnx file that it was made from.", 4},
    {"GGUF", "a GGUF file", kAsCommand},
    {"<!DOCTYPE", "a web page, not a model", "Download the raw file."},
    {"<!doctype", "a web page, not a model", "Download the raw file."},
    {"\x1f\x8b", "compressed with gzip", "Unpack it first."},
});

// Members of a zip archive or of a folder.
constexpr auto kMembers = std::to_array<Foreign>({
    {"data.pkl", "a state dict or pickled module from torch.save, which is never opened",
     kFromPyTorch},
    {"serialized_exported_program.json", "in torch.export's old format, with pickled weights",
     "Save it again with torch.export.save of PyTorch 2.9 or later."},
    {"model.weights.h5", "a Keras model", kFromKeras},
    {"saved_model.pb", "a TensorFlow SavedModel", kFromSavedModel},
    {"model.safetensors", "a Hugging Face model, which holds weights but no graph", kFromPyTorch},
    {"pytorch_model.bin", "a Hugging Face model, which holds weights but no graph", kFromPyTorch},
});

[[noreturn]] void Refuse(const std::string& path, const Foreign& format) {
  throw InputError("{} is {}. {}", path, format.what, format.advice);
}

}  // namespace

void RefuseForeignFile(const std::string& path, std::string_view bytes) {
  for (const Foreign& format : kFiles) {
    if (bytes.substr(std::min(format.offset, bytes.size())).starts_with(format.mark)) {
      Refuse(path, format);
    }
  }
  // It is a protobuf like ONNX, with no mark of its own.
  if (Path(path).filename() == "saved_model.pb") {
    Refuse(path, {"", "part of a TensorFlow SavedModel", kFromSavedModel});
  }
}

void RefuseFolder(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return;
  for (const Foreign& format : kMembers) {
    if (std::filesystem::exists(Path(path) / format.mark, ignored)) Refuse(path, format);
  }
  Refuse(path, {"", "a folder", kUsable});
}

void RefuseForeignArchive(const std::string& path, const std::vector<std::string>& members) {
  for (const Foreign& format : kMembers) {
    if (std::ranges::find(members, format.mark) != members.end()) Refuse(path, format);
  }
  Refuse(path, {"", "a zip archive, but no model", kUsable});
}

}  // namespace dxp::inline runtimes
