#include "harnesses/models/import/pytorch/script/load.h"

#include <caffe2/serialize/in_memory_adapter.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/csrc/jit/runtime/print_handler.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include <set>

#include "corpus/base/error.h"
#include "harnesses/models/import/pytorch/operator.h"

namespace dxp::pytorch {
namespace {

// Loading already runs the archive's __setstate__ methods, so a look at the loaded code would come
// too late. Without these operators, such code does not compile. Returns their names.
std::set<std::string> RemoveForbiddenOperators() {
  torch::jit::setPrintHandler([](const std::string&) {});
  std::set<std::string> removed;
  for (const auto& op : torch::jit::getAllOperators()) {
    if (!IsForbidden(op->schema().name())) continue;
    removed.insert(op->schema().name());
    torch::jit::deregisterOperator(op->schema());
  }
  return removed;
}

// Code that was traced or scripted on a GPU names it, as in torch.device("cuda:0") or x.cuda().
// Loading moves only the weights, so the operators that name a device are made to give the CPU.
void NameOnlyTheCpu() {
  for (const auto& op : torch::jit::getAllOperators()) {
    const c10::FunctionSchema& schema = op->schema();
    const bool makes_device = schema.name() == "aten::device";
    if (!makes_device && schema.name() != "aten::cuda") continue;
    const auto run = [makes_device, count = schema.arguments().size()](Stack& stack) {
      if (!makes_device) return;
      stack.resize(stack.size() - count);
      stack.emplace_back(at::Device(at::kCPU));
    };
    torch::jit::deregisterOperator(schema);
    torch::jit::registerOperator(
        torch::jit::Operator(c10::toString(schema), run, c10::AliasAnalysisKind::FROM_SCHEMA));
  }
}

// Attributes such as `self.device` are stored as data, which those operators never see.
void MoveDeviceAttributes(const torch::jit::Module& root) {
  for (torch::jit::Module module : root.modules()) {
    for (const auto& [name, value] : module.named_attributes(/*recurse=*/false)) {
      if (value.isDevice()) module.setattr(name, at::Device(at::kCPU));
      if (!value.isList()) continue;
      const c10::impl::GenericList list = value.toList();
      for (size_t i = 0; i < list.size(); ++i) {
        if (list.get(i).isDevice()) list.set(i, at::Device(at::kCPU));
      }
    }
  }
}

std::shared_ptr<caffe2::serialize::ReadAdapterInterface> Adapt(std::string_view bytes) {
  return std::make_shared<caffe2::serialize::MemoryReadAdapter>(bytes.data(), bytes.size());
}

// LibTorch takes the sizes in the file on trust. Each storage is one of the archive's members,
// whose sizes are in `stored`.
void CheckWeights(const torch::jit::Module& module, std::multiset<size_t> stored,
                  const std::string& path) {
  std::set<const void*> seen;
  std::vector<c10::IValue> open{module._ivalue()};
  while (!open.empty()) {
    const c10::IValue value = std::move(open.back());
    open.pop_back();
    // An object that restores itself may compute its tensors.
    if (value.isObject() && !value.toObjectRef().type()->hasMethod("__setstate__") &&
        seen.insert(value.internalToPointer()).second) {
      std::ranges::copy(value.toObjectRef().slots(), std::back_inserter(open));
    }
    if (!value.isTensor() || !value.toTensor().has_storage()) continue;
    const at::Tensor& tensor = value.toTensor();
    const bool is_stored = tensor.numel() == 0 ||
                           !seen.insert(tensor.storage().unsafeGetStorageImpl()).second ||
                           !stored.extract(tensor.storage().nbytes()).empty();
    if (!is_stored || !LiesInStorage(tensor) || !IsSaneShape(tensor.sizes())) {
      throw InputError("{} is refused: a weight reaches beyond its data.", path);
    }
  }
}

}  // namespace

torch::jit::Module LoadScript(const Archive& archive, std::string_view bytes) {
  static const std::set<std::string> kRemoved = [] {
    NameOnlyTheCpu();
    return RemoveForbiddenOperators();
  }();
  // LibTorch skips the checksums, and a damaged member can crash it.
  std::multiset<size_t> stored;
  for (const std::string& name : archive.names()) stored.insert(archive.Read(name).size());
  torch::jit::Module module;
  try {
    module = torch::jit::load(Adapt(bytes), at::Device(at::kCPU), /*load_debug_files=*/false);
  } catch (const std::exception& error) {
    const std::string cause = ScriptCause(error.what());
    constexpr std::string_view kUnknown = "Unknown builtin op: ";
    if (!cause.starts_with(kUnknown)) {
      throw InputError("{} cannot be loaded as TorchScript: {}", archive.path(), cause);
    }
    const std::string op = cause.substr(kUnknown.size(), cause.find('.') - kUnknown.size());
    if (kRemoved.contains(op)) {
      throw InputError("{} is refused: it calls {}, which a model may not do.", archive.path(), op);
    }
    throw InputError(
        "LibTorch lacks the operator {} of {}. Run the model in Python as cmd:PROGRAM.", op,
        archive.path());
  }
  CheckWeights(module, stored, archive.path());
  MoveDeviceAttributes(module);
  return module;
}

std::vector<c10::IValue> TracedInputs(const Archive& archive, std::string_view bytes) {
  if (!archive.Has("traced_inputs.pkl")) return {};
  try {
    caffe2::serialize::PyTorchStreamReader reader(Adapt(bytes));
    const c10::IValue methods = torch::jit::readArchiveAndTensors(
        "traced_inputs", "", "", std::nullopt, std::nullopt, at::Device(at::kCPU), reader);
    return methods.toGenericDict().at("forward").toListRef().vec();
  } catch (const std::exception&) {
    return {};  // They are only a hint, and the module runs without them.
  }
}

std::string ScriptCause(std::string_view message) {
  // The compiler's cause comes first, and the interpreter's after its tracebacks.
  const size_t mark = message.starts_with("The following operation failed")
                          ? message.rfind("Error: ")
                          : std::string_view::npos;
  if (mark != std::string_view::npos) message.remove_prefix(message.find(' ', mark));
  message.remove_prefix(std::min(message.size(), message.find_first_not_of(" \n")));
  return FirstLine(message);
}

}  // namespace dxp::pytorch
