#include "fuzzer/libfuzzer/preprocessed.h"

#include <cerrno>

namespace dxp::libfuzzer {
namespace {

class Preprocessed : public Model {
 public:
  using Step = std::function<Values(std::span<const float>)>;

  Preprocessed(std::unique_ptr<Model> model, Step step)
      : model_(std::move(model)), step_(std::move(step)), info_(model_->info()) {
    // The log then says that its findings are not the bare model's.
    info_.options["preprocess"] = program_invocation_short_name;
  }

  const ModelInfo& info() const override { return info_; }

  Response Run(const Request& request) const override {
    Request changed = request;
    std::vector<Values> inputs;
    inputs.reserve(request.inputs.size());
    for (auto& input : changed.inputs) input = inputs.emplace_back(step_(input));
    return model_->Run(changed);
  }

  Confirmation Confirm(std::span<const float> input) const override {
    return model_->Confirm(step_(input));
  }

  std::string FirstNonFinite(std::span<const float> input) const override {
    return model_->FirstNonFinite(step_(input));
  }

  std::string GraphFailure() const override { return model_->GraphFailure(); }

 private:
  std::unique_ptr<Model> model_;
  Step step_;
  ModelInfo info_;
};

}  // namespace

void AddPreprocessing(const Preprocess& preprocess, const bool& active, Harness& harness) {
  if (harness.space.kind == InputKind::kSet)
    throw InputError("pre-processing takes images, tensors or table rows, but not sets.");
  for (size_t model = 0; model < harness.models.size(); ++model) {
    const auto step = [=, &active, space = harness.space](std::span<const float> input) {
      Values values(input.begin(), input.end());
      if (active) preprocess(model, space, values);
      return values;
    };
    harness.models[model] = std::make_unique<Preprocessed>(std::move(harness.models[model]), step);
  }
}

}  // namespace dxp::libfuzzer
