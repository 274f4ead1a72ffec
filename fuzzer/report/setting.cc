#include "corpus/base/text.h"
#include "fuzzer/report/console.h"
#include "fuzzer/report/summary.h"

namespace dxp {

void PrintSetting(const Harness& harness, bool with_constraints) {
  const Space& space = harness.space;
  Say("INFO: each input is {}{}.", Describe(space.kind, space.shape),
      space.codec ? "" : fmt::format(", with values from {:.6g} to {:.6g}", space.low, space.high));
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    Say("INFO: {} takes {}, and gives {} {}. {}; confirmed by {}.", info.name, info.input,
        info.classes, Describe(info.outputs),
        info.white_box() ? Count(info.neurons, "neuron") : "Black box", info.runtime);
    if (!info.white_box())
      Say("INFO: {} has no neurons or gradients: {}.", info.name, info.black_box_reason);
  }
  for (const std::string& line : harness.other_outputs.plan()) Say("INFO: {}", line);
  if (!with_constraints) return;
  for (const auto& constraint : harness.constraints) {
    Say("INFO: constraint {}: {}.", constraint->name(), constraint->Describe());
  }
  Say("INFO: it is a finding if {}.", harness.oracle->Describe());
  constexpr std::string_view kForPairs[] = {"top1",     "topk",   "regression",
                                            "steering", "cosine", "relative"};
  if (harness.models.size() == 1 && std::ranges::count(kForPairs, harness.oracle_spec.name) > 0) {
    Say("WARNING: with one model, only NaN, Inf and errors are findings. -oracle=label tests its "
        "labels.");
  }
  if (std::ranges::none_of(harness.models,
                           [](const auto& model) { return model->info().white_box(); })) {
    Say("INFO: no model has gradients, so the search is random and led by the margin.");
  }
}

}  // namespace dxp
