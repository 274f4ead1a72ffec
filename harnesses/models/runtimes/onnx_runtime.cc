#include "harnesses/models/runtimes/onnx_runtime.h"

#include <ATen/ATen.h>
#include <dlfcn.h>
#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <future>
#include <regex>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/hash.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

// The library is opened by its name and not linked, so that any release can stand in for the one
// that we were built with. The Python package loads the user's own beforehand.
const OrtApiBase& Library() {
  static const OrtApiBase* const kLibrary = [] {
    constexpr int kOldestApi = 17;
    void* handle = dlopen("libonnxruntime.so.1", RTLD_NOW);
    if (handle == nullptr) throw InputError("ONNX Runtime cannot be loaded: {}", dlerror());
    const OrtApiBase* base =
        reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(handle, "OrtGetApiBase"))();
    const OrtApi* api = base->GetApi(kOldestApi);
    if (api == nullptr) {
      throw InputError("ONNX Runtime {} is too old. Run pip install --upgrade onnxruntime.",
                       base->GetVersionString());
    }
    Ort::InitApi(api);
    return base;
  }();
  return *kLibrary;
}

std::string Version() { return Library().GetVersionString(); }

Ort::SessionOptions ReadOptions(const ModelSpec& spec) {
  static const std::map<std::string, GraphOptimizationLevel> kLevels = {
      {"none", ORT_DISABLE_ALL},
      {"basic", ORT_ENABLE_BASIC},
      {"extended", ORT_ENABLE_EXTENDED},
      {"all", ORT_ENABLE_ALL}};
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  // An arena keeps the most that a large model ever needed, where the heap shares it with our
  // graphs.
  constexpr uintmax_t kLargeFile = 64 << 20;
  std::error_code unknown;
  if (std::filesystem::file_size(spec.path, unknown) > kLargeFile) options.DisableCpuMemArena();
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  for (const auto& [key, value] : spec.options) {
    if (key == "opt" && kLevels.contains(value)) {
      options.SetGraphOptimizationLevel(kLevels.at(value));
    } else if (key.find('.') != std::string::npos) {
      options.AddConfigEntry(key.c_str(), value.c_str());
    } else if (key != "timeout" && key != "runtime") {
      throw InputError(
          "{} has the unknown option {}={}. Use runtime=NAME, provider=NAME, "
          "opt=none|basic|extended|all, timeout=SECONDS, or a "
          "session config entry of ONNX Runtime such as session.disable_quant_qdq=1.",
          spec.path, key, value);
    }
  }
  return options;
}

// The runtime tells its limits only in the long messages with which it refuses a file.
void RefuseIfTooNew(const ModelSpec& spec, const std::string& message) {
  const std::regex format(R"(model IR version: (\d+), max supported IR version: (\d+))");
  const std::regex opset(R"(Opset (\d+) is under development)");
  const std::regex limit(R"(support for domain (\S+) is till opset (\d+))");
  std::smatch found;
  std::smatch most;
  if (std::regex_search(message, found, format)) {
    throw InputError(
        "{0} has IR version {1}, but ONNX Runtime {2} reads up to {3}. Save it with "
        "`model.ir_version = {3}`, or use dxp-fuzz's Python package with a newer onnxruntime.",
        spec.path, found.str(1), Version(), found.str(2));
  }
  if (std::regex_search(message, found, opset) && std::regex_search(message, most, limit)) {
    throw InputError(
        "{0} uses opset {1} of {2}, but ONNX Runtime {3} runs up to {4}. Export it with opset "
        "{4} or lower, or use dxp-fuzz's Python package with a newer onnxruntime.",
        spec.path, found.str(1), most.str(1), Version(), most.str(2));
  }
}

// Never destroyed, so that it outlives every session.
const Ort::Env& Environment() {
  static const auto* const kEnvironment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "dxp-fuzz");
  return *kEnvironment;
}

ModelSpec WithOption(ModelSpec spec, const std::string& key, const std::string& value) {
  spec.options[key] = value;
  return spec;
}

Ort::Session OpenSession(const ModelSpec& spec) try {
  const IgnoredLeaks ignored;
  Library();
  return {Environment(), spec.path.c_str(), ReadOptions(spec)};
} catch (const Ort::Exception& error) {
  RefuseIfTooNew(spec, error.what());
  throw InputError("ONNX Runtime refuses {}: {}", spec.path, FirstLine(error.what()));
}

at::Tensor CopyTensor(const Ort::Value& value) {
  const auto declared = value.GetTensorTypeAndShapeInfo();
  const onnx::TypeInfo& info = onnx::Info(static_cast<onnx::Type>(declared.GetElementType()));
  if (info.bits < 8) throw std::runtime_error("its output has 4-bit values");
  const at::Tensor copy = at::empty(declared.GetShape(), info.stored);
  std::copy_n(static_cast<const char*>(value.GetTensorRawData()), copy.nbytes(),
              static_cast<char*>(copy.data_ptr()));
  return info.stored == at::kFloat ? copy : copy.to(at::kFloat);
}

// A row for each map, with the classes in the order of their labels.
at::Tensor CopyMaps(const Ort::Value& list) {
  const Ort::AllocatorWithDefaultOptions allocator;
  std::vector<at::Tensor> rows;
  rows.reserve(list.GetCount());
  for (int row = 0; row < list.GetCount(); ++row) {
    rows.push_back(CopyTensor(list.GetValue(row, allocator).GetValue(1, allocator)));
  }
  return at::stack(rows);
}

at::Tensor HashStrings(const Ort::Value& value) {
  const auto declared = value.GetTensorTypeAndShapeInfo();
  std::vector<float> hashes(declared.GetElementCount());
  for (size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = onnx::StringNumber(value.GetStringTensorElement(i));
  return at::tensor(hashes).view(declared.GetShape());
}

// Undefined if the output is neither a tensor of a type that we know nor a list of maps.
at::Tensor CopyOutput(const onnx::OutputPort& port, const Ort::Value& value) {
  if (port.maps) return CopyMaps(value);
  if (port.type == onnx::Type::kString) return HashStrings(value);
  return onnx::FindType(port.type) == nullptr ? at::Tensor() : CopyTensor(value);
}

std::vector<Ort::Value> Infer(Ort::Session& session, const Feed& feed,
                              const std::vector<const char*>& wanted,
                              const Ort::RunOptions& options = Ort::RunOptions(nullptr)) {
  static const auto* const kMemory =
      new Ort::MemoryInfo(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
  std::vector<const char*> names;
  std::vector<Ort::Value> values;
  for (const auto& [name, stored] : feed) {
    const at::Tensor& data = stored.tensor;
    names.push_back(name.c_str());
    if (stored.type == onnx::Type::kString) {
      Ort::Value& strings = values.emplace_back(
          Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), data.sizes().data(),
                                   data.dim(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING));
      for (size_t i = 0; i < stored.strings.size(); ++i)
        strings.FillStringTensorElement(stored.strings[i].c_str(), i);
      continue;
    }
    values.push_back(Ort::Value::CreateTensor(*kMemory, data.data_ptr(), data.nbytes(),
                                              data.sizes().data(), data.dim(),
                                              static_cast<ONNXTensorElementDataType>(stored.type)));
  }
  return session.Run(options, names.data(), values.data(), values.size(), wanted.data(),
                     wanted.size());
}

class OrtRuntime : public Runtime {
 public:
  OrtRuntime(const ModelSpec& spec, onnx::Ports ports, bool loops)
      : spec_(spec),
        session_(OpenSession(spec)),
        ports_(std::move(ports)),
        loops_(loops),
        patience_(TimeoutOption(spec)) {
    ports_.outline = {};
    for (const onnx::OutputPort& port : ports_.outputs) wanted_.push_back(port.name.c_str());
  }

  std::string Describe() const override { return "ONNX Runtime " + Version(); }

  Returned Run(const at::Tensor& input) const override {
    const Feed feed = FeedOf(ports_, input);
    const std::vector<Ort::Value> outputs =
        loops_ ? InferInTime(feed) : Infer(session_, feed, wanted_);
    std::vector<at::Tensor> copies(outputs.size());
    std::ranges::transform(ports_.outputs, outputs, copies.begin(), CopyOutput);
    return ReturnedOf(ports_, std::move(copies));
  }

  // A pipeline spends its time on the call, with an input for each column, and not on the row.
  bool PrefersBatches() const override {
    const auto is_column = [](const Field& field) { return field.shape == Shape{1, 1}; };
    return !ports_.fields.empty() && std::ranges::all_of(ports_.fields, is_column) &&
           ports_.input.shape[0] < 0 && !ports_.output().ending.quantised;
  }

  std::optional<RuntimeFault> Narrow(
      const at::Tensor& input,
      const std::function<bool(const Returned&)>& is_right) const override {
    const auto is_right_under = [&](const ModelSpec& spec) {
      return is_right(OrtRuntime(spec, ports_, loops_).Run(input));
    };
    const Feed feed = FeedOf(ports_, input);
    const auto node_apart = [&](const ModelSpec& wrong, const ModelSpec& right) {
      return FirstNodeApart(spec_.path, ports_, RunnerOfPrefixes(wrong, feed),
                            RunnerOfPrefixes(right, feed));
    };
    const ModelSpec precise = WithOption(spec_, "session.x64quantprecision", "1");
    if (ports_.output().ending.quantised && is_right_under(precise)) {
      return RuntimeFault{
          node_apart(spec_, precise),
          fmt::format(
              "{} saturates its sums of 8-bit products on this processor, which lacks VNNI. "
              "Quantise with reduce_range=True, or run with session.x64quantprecision=1.",
              Describe())};
    }
    constexpr std::array kLevels = {"none", "basic", "extended", "all"};
    for (size_t level = 0; level < kLevels.size(); ++level) {
      const ModelSpec spec = WithOption(spec_, "opt", kLevels.at(level));
      if (is_right_under(spec)) continue;
      if (level == 0) break;
      const char* below = kLevels.at(level - 1);
      return RuntimeFault{
          node_apart(spec, WithOption(spec_, "opt", below)),
          fmt::format("{} computes it wrongly from the optimisation level `{}` on, though the file "
                      "is sound. Run it at the level `{}`, or in another version.",
                      Describe(), kLevels.at(level), below)};
    }
    return std::nullopt;
  }

 private:
  std::vector<Ort::Value> InferInTime(const Feed& feed) const {
    Ort::RunOptions options;
    auto answer =
        std::async(std::launch::async, [&] { return Infer(session_, feed, wanted_, options); });
    if (answer.wait_for(patience_) == std::future_status::ready) return answer.get();
    options.SetTerminate();
    throw std::runtime_error(fmt::format(
        "its loop did not end in {} s. The option `timeout` allows more time.", patience_.count()));
  }

  ModelSpec spec_;
  mutable Ort::Session session_;  // Run is thread-safe, though not const.
  onnx::Ports ports_;
  bool loops_;
  std::chrono::seconds patience_;
  std::vector<const char*> wanted_;  // The outputs.
};

}  // namespace

PrefixRunner RunnerOfPrefixes(const ModelSpec& spec, const Feed& feed) {
  return [=](const onnx::Prefix& prefix) {
    Ort::SessionOptions options = ReadOptions(spec);
    options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                           (Path(spec.path).parent_path() / ".").c_str());
    std::vector<const char*> wanted;
    wanted.reserve(prefix.outputs.size());
    for (const std::string& name : prefix.outputs) wanted.push_back(name.c_str());
    Ort::Session session(Environment(), prefix.bytes.data(), prefix.bytes.size(), options);
    std::vector<at::Tensor> outputs;
    for (const Ort::Value& value : Infer(session, feed, wanted))
      outputs.push_back(value.IsTensor() ? CopyTensor(value) : at::Tensor());
    return outputs;
  };
}

std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const onnx::Ports& ports, bool loops) {
  return std::make_unique<OrtRuntime>(spec, ports, loops);
}

}  // namespace dxp::inline runtimes
