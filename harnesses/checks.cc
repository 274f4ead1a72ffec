#include "harnesses/checks.h"

#include <algorithm>
#include <cmath>

namespace dxp {
namespace {

// Far above the jitter of kernels that sum in a varying order, and far below a margin.
constexpr float kJitter = 1e-3F;

std::vector<Values> Spread(const std::vector<RootPtr>& roots, size_t most) {
  std::vector<Values> inputs;
  const size_t count = std::min(most, roots.size());
  inputs.reserve(count);
  for (size_t i = 0; i < count; ++i) inputs.push_back(roots[i * roots.size() / count]->values);
  return inputs;
}

// An input far from the seed. Where values have names, only the constraint knows a valid one.
Values Noise(const Harness& harness, const Values& seed) {
  const Space& space = harness.space;
  Rng rng(1);
  Values noise;
  if (space.codec) {
    const RootPtr root = MakeRoot(seed, "");
    const Constraint& constraint = *harness.constraints[0];
    const std::unique_ptr<Region> region = constraint.Open(root, constraint.Place(*root, {}, rng));
    region->Render(region->box().high, noise);
    return noise;
  }
  noise.resize(space.size());
  for (float& value : noise) value = rng.Chance(0.5F) ? space.low : space.high;
  return noise;
}

float Distance(const std::vector<float>& left, const std::vector<float>& right) {
  float largest = 0;
  for (size_t i = 0; i < left.size(); ++i) {
    if (std::isnan(left[i]) != std::isnan(right[i])) return INFINITY;
    largest = std::max(largest, std::abs(left[i] - right[i]));
  }
  return largest;
}

void CheckModel(const Model& model, const std::vector<Values>& inputs, bool must_vary,
                const ProbeRunner& run, const Messages& messages) {
  const ModelInfo& info = model.info();
  std::vector<float> first;
  bool varies = false;
  for (const Values& input : inputs) {
    std::vector<float> scores;
    std::vector<float> again;
    run([&] { scores = model.Confirm(input).scores; });
    run([&] { again = model.Confirm(input).scores; });
    if (const float change = Distance(scores, again); change > kJitter) {
      throw InputError(
          "{} is not deterministic: two runs on one input gave scores {:.3g} apart. Export it in "
          "evaluation mode, without dropout or noise.",
          info.source, change);
    }
    if (first.empty()) first = scores;
    varies = varies || Distance(first, scores) > 0;
  }
  if (must_vary && !varies) {
    throw InputError(
        "{} ignores its input: seeds and noise all get the same {}. It is given {}; check -scale, "
        "and `input` and `output` in a harness file.",
        info.source, LabelOf(first) == kNoLabel ? "NaN" : "scores", info.input);
  }
  if (!info.white_box()) return;
  Response response = model.Run(
      {{inputs.begin(), inputs.end()}, Taps::kNone, std::vector(inputs.size(), FirstScore())});
  bool flat = true;
  for (size_t row = 0; row < inputs.size(); ++row) {
    flat &= std::ranges::all_of(response.TakeGradient(row), [](float slope) { return slope == 0; });
  }
  if (flat) {
    messages.warning(fmt::format(
        "the gradient of {} is zero on every input tried. Other models' gradients and random "
        "changes will search it.",
        info.name));
  }
}

struct Slip {
  const char* advice;
  float factor;
  bool swaps_channels;
};

constexpr Slip kSlips[] = {
    {"values 255 times as large (`scale`)", 255, false},
    {"values 255 times as small (`scale`)", 1.0F / 255, false},
    {"the other channel order (`channels`)", 1, true},
};

Values Apply(const Slip& slip, Values values) {
  for (float& value : values) value *= slip.factor;
  for (size_t i = 0; slip.swaps_channels && i < values.size(); i += 3) {
    std::swap(values[i], values[i + 2]);
  }
  return values;
}

}  // namespace

void CheckModels(const Harness& harness, const Probes& probes, const ProbeRunner& run,
                 const Messages& messages) {
  std::vector<Values> inputs = probes.seeds;
  const Space& space = harness.space;
  if (!space.codec && space.low == space.high) {
    throw InputError(
        "every value of the seeds is {}, so their range is unknown. Set -range=LOW,HIGH.",
        space.low);
  }
  // A fair model gives one row the same scores whatever its protected columns hold.
  const bool must_vary =
      probes.noise && (space.kind != InputKind::kTable ||
                       std::ranges::count(inputs, inputs[0]) < std::ssize(inputs));
  if (probes.noise) inputs.push_back(Noise(harness, inputs[0]));
  for (const auto& model : harness.models) CheckModel(*model, inputs, must_vary, run, messages);
}

std::string DiagnoseDisagreement(const Harness& harness, const std::vector<RootPtr>& roots) {
  if (!harness.has_classes())
    return "Check each model's preprocessing, and that -tolerance suits the outputs' units.";
  const std::vector<Values> inputs = Spread(roots, 16);
  std::vector<std::vector<int>> labels;
  labels.reserve(inputs.size());
  for (const Values& input : inputs) labels.push_back(harness.Confirm(input).verdict.labels);

  const bool colour = harness.space.kind == InputKind::kImage && harness.space.shape[2] == 3;
  std::string text =
      "The likely cause is preprocessing (scale, mean and std, channel order, layout) or another "
      "order of classes; -init_harness=FILE writes a file in which to set these for each model.";
  size_t best = inputs.size() * 3 / 4;
  std::string advice;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    for (const Slip& slip : kSlips) {
      if (harness.space.codec || (slip.swaps_channels && !colour)) continue;
      size_t agreed = 0;
      for (size_t i = 0; i < inputs.size(); ++i) {
        std::vector<int> tried = labels[i];
        tried[model] = LabelOf(harness.models[model]->Confirm(Apply(slip, inputs[i])).scores);
        agreed += std::ranges::count(tried, tried[0]) == std::ssize(tried) ? 1 : 0;
      }
      if (agreed <= best) continue;
      best = agreed;
      advice = fmt::format(" If {} gets {}, the models agree on {} of {} seeds tried.",
                           harness.models[model]->info().name, slip.advice, agreed, inputs.size());
    }
  }
  return text + advice;
}

}  // namespace dxp
