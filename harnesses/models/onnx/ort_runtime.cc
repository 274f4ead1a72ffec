#include "harnesses/models/onnx/ort_runtime.h"

#include <ATen/ATen.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include "corpus/error.h"

namespace dxp::onnx {
namespace {

Ort::Session OpenSession(const ModelSpec& spec) {
  // Never destroyed, so that it outlives every session.
  static const auto* const kEnvironment = new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "dxp-fuzz");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  try {
    return {*kEnvironment, spec.path.c_str(), options};
  } catch (const Ort::Exception& error) {
    throw InputError("ONNX Runtime refuses {}: {}", spec.path, FirstLine(error.what()));
  }
}

class OrtRuntime : public Runtime {
 public:
  OrtRuntime(const ModelSpec& spec, const Port& input, const Port& output)
      : session_(OpenSession(spec)), input_(input.name), output_(output.name) {}

  std::string Describe() const override { return "ONNX Runtime " + Ort::GetVersionString(); }

  at::Tensor Run(const at::Tensor& input) const override {
    const at::Tensor data = input.to(at::kFloat).contiguous();
    const Ort::Value value = Ort::Value::CreateTensor(memory_, data.data_ptr<float>(), data.numel(),
                                                      data.sizes().data(), data.dim());
    const char* input_name = input_.c_str();
    const char* output_name = output_.c_str();
    auto outputs = session_.Run(Ort::RunOptions(nullptr), &input_name, &value, 1, &output_name, 1);
    return at::from_blob(outputs[0].GetTensorMutableData<float>(),
                         outputs[0].GetTensorTypeAndShapeInfo().GetShape(), at::kFloat)
        .clone();
  }

 private:
  mutable Ort::Session session_;  // Run is thread-safe, though not const.
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::string input_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& spec, const Port& input, const Port& output) {
  return std::make_unique<OrtRuntime>(spec, input, output);
}

}  // namespace dxp::onnx
