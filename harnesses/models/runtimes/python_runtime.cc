#include "harnesses/models/runtimes/python_runtime.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "corpus/formats/zip.h"
#include "harnesses/models/import/onnx/operators/rounding.h"
#include "harnesses/models/import/pytorch/signature.h"
#include "harnesses/models/runtimes/import_file.h"
#include "harnesses/models/runtimes/onnx_runtime.h"
#include "harnesses/models/runtimes/python_host.h"
#include "harnesses/models/runtimes/runtime_options.h"

namespace dxp::inline runtimes {
namespace {

using HostPtr = std::shared_ptr<PythonHost>;

std::string FormatOf(const ModelSpec& spec, std::string_view bytes) {
  if (IsInMemory(spec.path)) return "memory";
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3") return "tflite";
  if (bytes.starts_with("<?xml")) return "openvino";
  return IsZip(bytes) ? "torch" : "onnx";
}

ModelSpec WithOptions(ModelSpec spec, std::map<std::string, std::string> options) {
  spec.options = std::move(options);
  return spec;
}

std::vector<at::Tensor> ValuesOf(const Returned& returned) {
  std::vector<at::Tensor> values(returned.outputs.size());
  std::ranges::transform(returned.outputs, values.begin(), &Returned::Output::values);
  return values;
}

class PythonRuntime : public Runtime {
 public:
  std::string Describe() const final { return host_->about().at("runtime"); }
  Returned Run(const at::Tensor& input) const final { return RunIn(*host_, input); }

  // The host may name a plainer way to run the file, such as a runtime's reference kernels.
  std::optional<RuntimeFault> Narrow(
      const at::Tensor& input,
      const std::function<bool(const Returned&)>& is_right) const override {
    const Json& options = host_->about().at("witness");
    if (options.is_null()) return std::nullopt;
    PythonHost witness(WithOptions(spec_, options), host_->about().at("format"));
    if (!is_right(RunIn(witness, input))) return std::nullopt;
    return RuntimeFault{"", Accusation(witness.about().at("runtime"))};
  }

 protected:
  PythonRuntime(ModelSpec spec, HostPtr host) : spec_(std::move(spec)), host_(std::move(host)) {}

  virtual Returned RunIn(PythonHost& host, const at::Tensor& input) const = 0;

  std::string Accusation(const std::string& witness) const {
    return fmt::format("{} computes it wrongly, though the file is sound: {} and our graph agree.",
                       Describe(), witness);
  }

  const ModelSpec& spec() const { return spec_; }
  PythonHost& host() const { return *host_; }

 private:
  ModelSpec spec_;
  HostPtr host_;
};

// For a model of which there is an ONNX file, or a translation into one.
class OnnxInPython : public PythonRuntime {
 public:
  OnnxInPython(ModelSpec spec, HostPtr host, onnx::Ports ports, bool loops)
      : PythonRuntime(std::move(spec), std::move(host)), ports_(std::move(ports)), loops_(loops) {
    if (std::ranges::any_of(ports_.fields, &Field::is_string)) {
      throw InputError("{} takes strings, which only ONNX Runtime's default provider is given.",
                       this->spec().path);
    }
  }

  std::optional<RuntimeFault> Narrow(
      const at::Tensor& input,
      const std::function<bool(const Returned&)>& is_right) const override {
    // A translation is our own reading of the file, so no runtime of it is a second opinion.
    if (host().about().at("onnx_file").is_null()) return PythonRuntime::Narrow(input, is_right);
    const ModelSpec plain = WithOptions(spec(), {{"opt", "none"}});
    const std::unique_ptr<Runtime> witness = OpenRuntime(plain, ports_, loops_);
    if (!is_right(witness->Run(input))) return std::nullopt;
    const auto in_host = [&](const onnx::Prefix& prefix) {
      return ValuesOf(host().Run(Inputs(input), prefix.bytes));
    };
    return RuntimeFault{
        FirstNodeApart(plain.path, ports_, in_host, RunnerOfPrefixes(plain, FeedOf(ports_, input))),
        Accusation(witness->Describe() + " without its optimiser")};
  }

 private:
  PythonHost::Tensors Inputs(const at::Tensor& input) const {
    PythonHost::Tensors inputs;
    for (const auto& [name, stored] : FeedOf(ports_, input))
      inputs.emplace_back(name, stored.tensor);
    return inputs;
  }

  Returned RunIn(PythonHost& host, const at::Tensor& input) const override {
    return ReturnedOf(ports_, ValuesOf(host.Run(Inputs(input))));
  }

  onnx::Ports ports_;
  bool loops_;
};

// For a model with one input: a PyTorch model, or a black box.
class FunctionInPython : public PythonRuntime {
 public:
  // `file` is the PyTorch file that gives our graph, if we can read it.
  FunctionInPython(const ModelSpec& spec, HostPtr host, const Port& port,
                   std::unique_ptr<Runtime> file)
      : PythonRuntime(spec, std::move(host)),
        name_(port.name),
        type_(pytorch::TypeNamed(spec, port.type)),
        takes_batches_(port.shape.empty() || port.shape[0] < 0),
        file_(std::move(file)) {}

  bool PrefersBatches() const override { return takes_batches_; }

  void Trace(const std::function<at::Tensor()>& example, ImportedModel& model) const override {
    at::Tensor input = example();
    try {
      if (!file_ && host().about().at("exports")) {
        file_ = ImportPyTorch(WithOptions(spec(), {}), host().Export(input.to(type_))).runtime;
      }
      if (!file_) return;
      model.black_box_reason.clear();
      file_->Trace([&] { return input; }, model);
      if (model.graph) main_ = file_->Run(input).main;
    } catch (const OverLimit&) {
      throw;
    } catch (const std::exception& error) {
      model.graph.reset();
      model.black_box_reason = FirstLine(error.what());
    }
    file_.reset();
  }

  void WatchState(const at::Tensor& sentinel) override {
    if (!main_) host().WatchState({{name_, sentinel.to(type_)}});
  }
  bool KeepsState() const override { return host().KeepsState(); }

 private:
  Returned RunIn(PythonHost& host, const at::Tensor& input) const override {
    Returned returned = host.Run({{name_, input.to(type_)}});
    std::erase_if(returned.outputs,
                  [](const Returned::Output& one) { return !one.values.defined(); });
    std::vector<pytorch::Output> outputs;
    outputs.reserve(returned.outputs.size());
    for (const Returned::Output& one : returned.outputs)
      outputs.emplace_back(one.name, !one.labels, one.values.sizes());
    returned.main =
        main_ && *main_ < outputs.size() ? *main_ : pytorch::ChooseOutput(spec(), outputs);
    return returned;
  }

  std::string name_;
  at::ScalarType type_;
  bool takes_batches_;
  // Trace sets these, before any other call.
  mutable std::unique_ptr<Runtime> file_;
  mutable std::optional<size_t> main_;  // The output that our graph takes its scores from.
};

// A runtime may compute a float32 file in 16 bits. Our graph then rounds its layers likewise, so
// that the verdict knows how much noise to allow.
void RoundLayers(Graph& graph, at::ScalarType half) {
  graph.approximate = true;
  graph.precision = half;
  for (Node& node : graph.nodes) {
    if ((node.role != Role::kConvolution && node.role != Role::kDense) || node.unrounded) continue;
    onnx::RoundResultToHalf(node, half);
  }
}

ImportedModel ImportAsOnnx(ModelSpec spec, std::string&& bytes, const HostPtr& host) {
  const Json& about = host->about();
  if (about.at("onnx_file").is_null()) {
    bytes = host->TakeTranslation();
  } else if (bytes.empty()) {
    spec.path = about["onnx_file"];
    bytes = ReadModel(spec.path);
  }
  ImportedModel model = ImportOnnx(spec, std::move(bytes),
                                   [&](const ModelSpec& own, const onnx::Ports& ports, bool loops) {
                                     return std::make_unique<OnnxInPython>(own, host, ports, loops);
                                   });
  if (about.at("precision") == "float32") return model;
  for (std::optional<Graph>* graph : {&model.graph, &model.whole_graph}) {
    if (*graph) RoundLayers(**graph, pytorch::TypeNamed(spec, about["precision"]));
  }
  return model;
}

ImportedModel ImportAsFunction(const ModelSpec& spec, std::string&& bytes, const HostPtr& host) {
  const Json& about = host->about();
  if (!spec.fixed_inputs.empty()) {
    throw InputError("{} is called with one input in {}, so it takes no `fixed`.", spec.path,
                     about.at("runtime").get<std::string>());
  }
  const Json& input = about.at("input");
  ImportedModel model{.port = {input.at("name"), input.at("type"), input.at("shape")},
                      .black_box_reason = about.at("black_box_reason")};
  if (!input.at("scale").is_null()) model.port.scale = input["scale"];
  model.port.zero_point = input.at("zero_point");
  if (about.at("format") == "torch") {
    ModelSpec of_file = spec;
    std::erase_if(of_file.options,
                  [](const auto& one) { return one.first != "shape" && one.first != "type"; });
    try {
      model = ImportPyTorch(of_file, std::move(bytes));
    } catch (const InputError& error) {
      model.black_box_reason = error.what();
    }
  }
  model.port.shape = ShapeOption(spec, "shape").value_or(model.port.shape);
  if (spec.options.contains("type")) model.port.type = spec.options.at("type");
  model.runtime =
      std::make_unique<FunctionInPython>(spec, host, model.port, std::move(model.runtime));
  return model;
}

}  // namespace

bool RunsInPython(const ModelSpec& spec, std::string_view bytes) {
  const std::string format = FormatOf(spec, bytes);
  const auto named = spec.options.find("runtime");
  if (format != "onnx") return format != "torch" || named != spec.options.end();
  return spec.options.contains("provider") ||
         (named != spec.options.end() && Lower(named->second) != "onnxruntime");
}

ImportedModel ImportInPython(const ModelSpec& spec, std::string&& bytes) {
  const uint64_t file = Hash(bytes);
  const std::string format = FormatOf(spec, bytes);
  const auto host = std::make_shared<PythonHost>(spec, format);
  const Json& about = host->about();
  ImportedModel model = about.at("input").is_null()
                            ? ImportAsOnnx(spec, std::move(bytes), host)
                            : ImportAsFunction(spec, std::move(bytes), host);
  const std::string rest = about.at("identity");
  if (format != "onnx") model.hash = rest.empty() ? file : Hash(Hex(file) + rest);
  model.always_asked = !about.at("eager").get<bool>();
  return model;
}

}  // namespace dxp::inline runtimes
