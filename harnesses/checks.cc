#include "harnesses/checks.h"

#include <algorithm>
#include <cmath>

#include "harnesses/domains/tokens.h"
#include "harnesses/scaled_twice.h"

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

// Returns whether the scores differ between the inputs.
bool CheckRepeats(const Model& model, const std::vector<Values>& inputs, bool must_vary,
                  const ProbeRunner& run) {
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
  return varies;
}

// A single score may be constant in a sound model, as the first is beside one logit, and so may the
// plain sum. Uneven weights on all are constant only if every score is.
bool HasGradient(const Model& model, const std::vector<Values>& inputs) {
  Rng rng(1);
  std::vector<float> weights(model.info().classes);
  for (float& weight : weights) weight = rng.Uniform(-1, 1);
  const Objective sum{.kind = Objective::Kind::kWeighted, .weights = weights};
  Response response =
      model.Run({{inputs.begin(), inputs.end()}, Taps::kNone, std::vector(inputs.size(), sum)});
  for (size_t row = 0; row < inputs.size(); ++row) {
    if (std::ranges::any_of(response.TakeGradient(row), [](float slope) { return slope != 0; }))
      return true;
  }
  return false;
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
    {"values 255 times as large (`scale`) in the other channel order (`channels`)", 255, true},
};

std::vector<Slip> SlipsFor(const Harness& harness) {
  const Space& space = harness.space;
  const bool colour = space.kind == InputKind::kImage && space.shape[2] == 3;
  std::vector<Slip> slips;
  if (space.codec || TakesTokens(harness.consumers, space)) return slips;
  std::ranges::copy_if(kSlips, std::back_inserter(slips),
                       [&](const Slip& slip) { return colour || !slip.swaps_channels; });
  return slips;
}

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
  // A sound model may give one row or set the same scores after any valid change.
  const bool must_vary =
      probes.noise && (!space.codec || std::ranges::count(inputs, inputs[0]) < std::ssize(inputs));
  if (probes.noise) inputs.push_back(Noise(harness, inputs[0]));
  CheckScaledOnce(harness, probes, run);
  const bool uses_gradients = std::ranges::any_of(harness.constraints, &Constraint::has_gradients);
  for (const auto& model : harness.models) {
    // A twin that ignores its input is a finding on the seeds, or near them.
    const bool varies = CheckRepeats(*model, inputs, must_vary && model == harness.models[0], run);
    if (varies && uses_gradients && model->info().white_box() && !HasGradient(*model, inputs)) {
      messages.warning(fmt::format(
          "the gradient of {} is zero on every input tried. Other models' gradients and random "
          "changes will search it.",
          model->info().name));
    }
  }
}

std::string DiagnoseDisagreement(const Harness& harness, const std::vector<RootPtr>& roots) {
  if (!harness.has_classes())
    return "Check each model's preprocessing, and that -tolerance suits the outputs' units.";
  const std::vector<Values> inputs = Spread(roots, 16);
  std::vector<std::vector<int>> labels;
  labels.reserve(inputs.size());
  for (const Values& input : inputs) labels.push_back(harness.Confirm(input).verdict.labels);

  for (size_t model = 1; model < harness.models.size(); ++model) {
    const auto varies = [&](size_t one) {
      return std::ranges::any_of(labels,
                                 [&](const auto& all) { return all[one] != labels[0][one]; });
    };
    const Model& twin = *harness.models[model];
    if (!varies(0) || varies(model)) continue;
    const std::vector<float> first = twin.Confirm(inputs[0]).scores;
    const auto same = [&](const Values& input) {
      return Distance(first, twin.Confirm(input).scores) == 0;
    };
    if (std::ranges::all_of(inputs, same))
      return fmt::format("{} gives one answer to every seed tried.", twin.info().name);
  }

  std::string text =
      "The likely cause is preprocessing (scale, mean and std, channel order, layout) or another "
      "order of classes; -init_harness=FILE writes a file in which to set these for each model.";
  size_t best = inputs.size() * 3 / 4;
  std::string advice;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    for (const Slip& slip : SlipsFor(harness)) {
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

std::string DiagnoseInaccuracy(const Harness& harness, const std::vector<RootPtr>& roots,
                               const std::vector<int>& truths) {
  const auto count_right = [&](const Slip& slip) {
    size_t right = 0;
    for (size_t i = 0; i < roots.size(); ++i) {
      const Confirmation answer = harness.models[0]->Confirm(Apply(slip, roots[i]->values));
      right += LabelOf(answer.scores) == truths[i] ? 1 : 0;
    }
    return right;
  };
  size_t best = count_right({"", 1, false}) + (roots.size() / 3);
  std::string advice;
  for (const Slip& slip : SlipsFor(harness)) {
    const size_t right = count_right(slip);
    if (right <= best) continue;
    best = right;
    advice = fmt::format(" If it gets {}, it is right on {} of {} seeds tried.", slip.advice, right,
                         roots.size());
  }
  return advice;
}

}  // namespace dxp
