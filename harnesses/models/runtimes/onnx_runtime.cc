#include "harnesses/models/runtimes/onnx_runtime.h"

#include <ATen/ATen.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <future>
#include <regex>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/hash.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/import/onnx/file/prefix.h"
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
  return {Environment(), spec.path.c_str(), ReadOptions(spec)};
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
      : spec_(spec),
        session_(OpenSession(spec)),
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
    const onnx::Literal fuzzed = Fuzzed(input);
    const std::vector<Ort::Value> values = Feed(fuzzed);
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

  std::optional<RuntimeFault> Narrow(
      const at::Tensor& input,
      const std::function<bool(const Returned&)>& is_right) const override {
    const auto is_right_under = [&](const ModelSpec& spec) {
      return is_right(OrtRuntime(spec, ports_, loops_).Run(input));
    };
    const ModelSpec precise = WithOption(spec_, "session.x64quantprecision", "1");
    if (ports_.output().ending.quantised && is_right_under(precise)) {
      return RuntimeFault{
          FirstNodeApart(input, spec_, precise),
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
          FirstNodeApart(input, spec, WithOption(spec_, "opt", below)),
          fmt::format("{} computes it wrongly from the optimisation level `{}` on, though the file "
                      "is sound. Run it at the level `{}`, or in another version.",
                      Describe(), kLevels.at(level), below)};
    }
    return std::nullopt;
  }

 private:
  onnx::Literal Fuzzed(const at::Tensor& input) const {
    const at::Tensor batch = ports_.copies == 1 ? input : input.repeat_interleave(ports_.copies, 0);
    return {Store(batch, onnx::Info(ports_.input.type)), ports_.input.type};
  }

  std::vector<Ort::Value> Feed(const onnx::Literal& fuzzed) const {
    std::vector<Ort::Value> values;
    values.push_back(View(fuzzed));
    for (const auto& [name, literal] : ports_.fixed) values.push_back(View(literal));
    return values;
  }

  std::vector<Ort::Value> RunPrefix(const onnx::Prefix& prefix, const ModelSpec& spec,
                                    const std::vector<Ort::Value>& values) const {
    Ort::SessionOptions options = ReadOptions(spec);
    options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                           (Path(spec.path).parent_path() / ".").c_str());
    std::vector<const char*> wanted;
    wanted.reserve(prefix.outputs.size());
    for (const std::string& name : prefix.outputs) wanted.push_back(name.c_str());
    return Ort::Session(Environment(), prefix.bytes.data(), prefix.bytes.size(), options)
        .Run(Ort::RunOptions(nullptr), names_.data(), values.data(), values.size(), wanted.data(),
             wanted.size());
  }

  // Asking a runtime for an inner value stops the fusions across it. So the model is cut short
  // instead, and bisection finds the shortest part on which the two settings differ.
  std::string FirstNodeApart(const at::Tensor& input, const ModelSpec& wrong,
                             const ModelSpec& right) const try {
    const IgnoredLeaks ignored;
    const std::string model = ReadFile(spec_.path, SIZE_MAX);
    const onnx::Literal fuzzed = Fuzzed(input);
    const std::vector<Ort::Value> values = Feed(fuzzed);
    const double tolerance = ports_.output().ending.quantised ? 0.02 : 1e-3;
    const auto is_near = [&](const Ort::Value& a, const Ort::Value& b) {
      if (!a.IsTensor()) return true;
      const at::Tensor expected = CopyTensor(b);
      const at::Tensor gap = (CopyTensor(a) - expected).nan_to_num(0).norm();
      return gap.le(tolerance * (expected - expected.mean()).norm() + 1e-6).item<bool>();
    };
    const auto agree = [&](size_t nodes) {
      const onnx::Prefix prefix = onnx::TakePrefix(model, nodes);
      return prefix.outputs.empty() ||
             std::ranges::equal(RunPrefix(prefix, wrong, values), RunPrefix(prefix, right, values),
                                is_near);
    };
    const auto counts = std::views::iota(size_t{1}, onnx::CountNodes(model) + 1);
    const auto first = std::ranges::partition_point(counts, agree);
    return first == counts.end() ? "" : onnx::TakePrefix(model, *first).last_node;
  } catch (const std::exception&) {
    return "";  // Not every part of a model is a model that the runtime takes.
  }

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

  ModelSpec spec_;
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
