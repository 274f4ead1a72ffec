#include "harnesses/models/runtimes/onnx_runtime.h"

#include <ATen/ATen.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <future>
#include <regex>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

Ort::SessionOptions ReadOptions(const ModelSpec& spec) {
  static const std::map<std::string, GraphOptimizationLevel> kLevels = {
      {"none", ORT_DISABLE_ALL},
      {"basic", ORT_ENABLE_BASIC},
      {"extended", ORT_ENABLE_EXTENDED},
      {"all", ORT_ENABLE_ALL}};
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  for (const auto& [key, value] : spec.options) {
    if (key == "opt" && kLevels.contains(value)) {
      options.SetGraphOptimizationLevel(kLevels.at(value));
    } else if (key.find('.') != std::string::npos) {
      options.AddConfigEntry(key.c_str(), value.c_str());
    } else if (key != "timeout") {
      throw InputError(
          "{} has the unknown option {}={}. Use opt=none|basic|extended|all, timeout=SECONDS, or a "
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
        "{0} has IR version {1}, but our ONNX Runtime {2} reads up to {3}. Save it with "
        "`model.ir_version = {3}`, or run it in a newer runtime as cmd:PROGRAM.",
        spec.path, found.str(1), Ort::GetVersionString(), found.str(2));
  }
  if (std::regex_search(message, found, opset) && std::regex_search(message, most, limit)) {
    throw InputError(
        "{0} uses opset {1} of {2}, but our ONNX Runtime {3} runs up to {4}. Export it with opset "
        "{4} or lower, or run it in a newer runtime as cmd:PROGRAM.",
        spec.path, found.str(1), most.str(1), Ort::GetVersionString(), most.str(2));
  }
}

Ort::Session OpenSession(const ModelSpec& spec) try {
  const IgnoredLeaks ignored;
  // Never destroyed, so that it outlives every session.
  static const auto* const kEnvironment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "dxp-fuzz");
  return {*kEnvironment, spec.path.c_str(), ReadOptions(spec)};
} catch (const Ort::Exception& error) {
  RefuseIfTooNew(spec, error.what());
  throw InputError("ONNX Runtime refuses {}: {}", spec.path, FirstLine(error.what()));
}

// A contiguous tensor of the type that the runtime wants. Integers saturate.
at::Tensor Store(at::Tensor values, const onnx::TypeInfo& info) {
  if (info.whole() && values.is_floating_point()) {
    values = values.to(at::kDouble).round().clamp(info.low, info.high);
  }
  return values.to(info.stored, false, false, at::MemoryFormat::Contiguous).contiguous();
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

// Each string becomes a number that a float holds exactly.
at::Tensor HashStrings(const Ort::Value& value) {
  constexpr uint64_t kExact = uint64_t{1} << 24;
  const auto declared = value.GetTensorTypeAndShapeInfo();
  std::vector<float> hashes(declared.GetElementCount());
  for (size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = static_cast<float>(Hash(value.GetStringTensorElement(i)) % kExact);
  return at::tensor(hashes).view(declared.GetShape());
}

// Undefined if the output is neither a tensor of a type that we know nor a list of maps.
at::Tensor CopyOutput(const onnx::OutputPort& port, const Ort::Value& value) {
  if (port.maps) return CopyMaps(value);
  if (port.type == onnx::Type::kString) return HashStrings(value);
  if (onnx::FindType(port.type) == nullptr) return {};
  const at::Tensor values = CopyTensor(value);
  return port.scale ? (values - port.zero_point) * *port.scale : values;
}

class OrtRuntime : public Runtime {
 public:
  OrtRuntime(const ModelSpec& spec, onnx::Ports ports, bool loops)
      : session_(OpenSession(spec)),
        ports_(std::move(ports)),
        loops_(loops),
        patience_(TimeoutOption(spec)) {
    ports_.outline = {};
    for (const onnx::OutputPort& port : ports_.outputs) wanted_.push_back(port.name.c_str());
    names_.push_back(ports_.input.name.c_str());
    for (auto& [name, literal] : ports_.fixed) {
      names_.push_back(name.c_str());
      literal.tensor = Store(literal.tensor, onnx::Info(literal.type));
    }
  }

  std::string Describe() const override { return "ONNX Runtime " + Ort::GetVersionString(); }

  Returned Run(const at::Tensor& input) const override {
    const at::Tensor batch = ports_.copies == 1 ? input : input.repeat_interleave(ports_.copies, 0);
    const onnx::Literal fuzzed{Store(batch, onnx::Info(ports_.input.type)), ports_.input.type};
    std::vector<Ort::Value> values;
    values.push_back(View(fuzzed));
    for (const auto& [name, literal] : ports_.fixed) values.push_back(View(literal));
    const std::vector<Ort::Value> outputs =
        loops_ ? InferInTime(values) : Infer(values, Ort::RunOptions(nullptr));
    Returned returned{.main = ports_.main};
    for (size_t i = 0; i < outputs.size(); ++i) {
      const onnx::OutputPort& port = ports_.outputs[i];
      at::Tensor copy = CopyOutput(port, outputs[i]);
      if (ports_.copies > 1 && copy.defined() && copy.dim() > 0 && copy.size(0) == ports_.copies)
        copy = copy.narrow(0, 0, 1);
      returned.outputs.push_back({port.name, copy, port.labels});
    }
    return returned;
  }

 private:
  std::vector<Ort::Value> Infer(const std::vector<Ort::Value>& values,
                                const Ort::RunOptions& options) const {
    return session_.Run(options, names_.data(), values.data(), values.size(), wanted_.data(),
                        wanted_.size());
  }

  std::vector<Ort::Value> InferInTime(const std::vector<Ort::Value>& values) const {
    Ort::RunOptions options;
    auto answer = std::async(std::launch::async, [&] { return Infer(values, options); });
    if (answer.wait_for(patience_) == std::future_status::ready) return answer.get();
    options.SetTerminate();
    throw std::runtime_error(fmt::format(
        "its loop did not end in {} s. The option `timeout` allows more time.", patience_.count()));
  }

  Ort::Value View(const onnx::Literal& stored) const {
    const at::Tensor& data = stored.tensor;
    return Ort::Value::CreateTensor(memory_, data.data_ptr(), data.nbytes(), data.sizes().data(),
                                    data.dim(),
                                    static_cast<ONNXTensorElementDataType>(stored.type));
  }

  mutable Ort::Session session_;  // Run is thread-safe, though not const.
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  onnx::Ports ports_;
  bool loops_;
  std::chrono::seconds patience_;
  std::vector<const char*> names_;   // Of the fuzzed input, then the fixed ones.
  std::vector<const char*> wanted_;  // The outputs.
};

}  // namespace

std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const onnx::Ports& ports, bool loops) {
  return std::make_unique<OrtRuntime>(spec, ports, loops);
}

}  // namespace dxp::inline runtimes
