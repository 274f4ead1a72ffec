#include "harnesses/checks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harnesses/domains/tokens.h"
#include "harnesses/harness.h"
#include "harnesses/models/compare/input_scaling.h"
#include "harnesses/models/graph/device.h"

namespace dxp::inline harnesses {
namespace {

// A model that scales its own input sees hardly any of it if the preprocessing scales it too. All
// seeds then get much the same answer, and a search finds nothing however much the models differ.

// The mean and the standard deviation of some values.
struct Spread {
  double centre = 0;
  double width = 1;

  Spread After(const Scaling& scaling) const {
    return {(scaling.gain * centre) + scaling.offset, std::abs(scaling.gain * width)};
  }

  // How unlike they are to what a scaler is meant to give. One unit is a factor of e.
  double Oddness() const {
    return std::abs(std::log(width)) + std::log1p(std::abs(centre) / width);
  }
};

constexpr Spread kUsualPixels{115, 60};

// What the steps take one channel or column to be.
Spread Presumed(const Preprocessing& steps, size_t channel) {
  return {steps.mean.empty() ? 0 : steps.mean[channel % steps.mean.size()],
          steps.std.empty() ? 1 : steps.std[channel % steps.std.size()]};
}

bool IsStandard(const Spread& spread) {
  constexpr double kSlack = 0.25;
  return std::abs(spread.centre) < kSlack && std::abs(spread.width - 1) < kSlack;
}

// Of the channels or columns that both the steps and the model scale.
struct Votes {
  size_t all = 0;
  size_t same = 0;       // The model repeats `mean` and `std`.
  size_t unscaled = 0;   // Its scaler is plainly made for values without any step.
  size_t uncentred = 0;  // Or for values without `mean` and `std`.

  bool Carries(size_t count) const { return all > 0 && 4 * count >= 3 * all; }
};

Votes CompareScalers(const Model& model, const Space& space, const Values& probe) {
  constexpr size_t kMostChannels = 32;
  constexpr double kPlainly = 1.5;
  const ModelInfo& info = model.info();
  const Preprocessing& steps = info.preprocessing;
  const double scale = steps.scale.value_or(1);
  const bool image = space.kind == InputKind::kImage;
  const size_t channels = std::max({size_t{1}, steps.mean.size(), steps.std.size()});
  const int64_t stride =
      image && steps.layout == Layout::kChannelsFirst ? Volume(info.port.shape) / channels : 1;
  Votes votes;
  size_t tried = 0;
  for (size_t channel = 0; channel < channels && tried < kMostChannels; ++channel) {
    const Spread presumed = Presumed(steps, channel);
    if (image ? scale == 1 && IsStandard(presumed) : steps.std.empty() || IsStandard(presumed))
      continue;
    ++tried;
    const std::optional<Scaling> inner =
        FindInputScaling(model, probe, channel * stride, std::max(1.0, std::abs(presumed.width)));
    if (!inner || IsStandard(Spread().After(*inner))) continue;
    const Spread scaled = image ? kUsualPixels.After({scale}) : presumed;
    const Spread given = scaled.After({1 / presumed.width, -presumed.centre / presumed.width});
    const double now = given.After(*inner).Oddness();
    const double uncentred = scaled.After(*inner).Oddness();
    const double unscaled = scaled.After({1 / scale}).After(*inner).Oddness();
    ++votes.all;
    votes.same += IsStandard(presumed.After(*inner)) ? 1 : 0;
    votes.uncentred += uncentred + kPlainly < now ? 1 : 0;
    votes.unscaled += unscaled + kPlainly < std::min(now, uncentred) ? 1 : 0;
  }
  return votes;
}

// A black box, such as a forest, shows no scaler. But if its thresholds lie among the cells' own
// values, standardised rows all fall on the same side of them, however wide their range.
bool AnswersOnlyToCells(const Model& model, const Values& seed, const ProbeRunner& run) {
  constexpr size_t kRows = 32;
  const Preprocessing& steps = model.info().preprocessing;
  const auto count_answers = [&](float deviations, bool as_cells) {
    Rng rng(1);
    std::set<std::vector<float>> answers;
    for (size_t row = 0; row < kRows; ++row) {
      Values input = seed;
      for (size_t column = 0; column < input.size(); ++column) {
        const auto [mean, deviation] = Presumed(steps, column);
        if (mean == 0 && deviation == 1) continue;
        const double cell = mean + (deviation * rng.Uniform(-deviations, deviations));
        input[column] = as_cells ? mean + (deviation * cell) : cell;
      }
      std::vector<float> scores;
      run([&] { scores = model.Confirm(input).scores; });
      if (LabelOf(scores) != kNoLabel) answers.insert(std::move(scores));
    }
    return answers.size();
  };
  const size_t standardised = count_answers(6, /*as_cells=*/false);
  return standardised > 0 && 3 * standardised <= kRows &&
         count_answers(1.5F, /*as_cells=*/true) >= std::max(kRows / 4, 3 * standardised);
}

// Such as the means of 0..255 for pixels that were divided by 255.
void CheckUnitsOfMean(const ModelInfo& info) {
  const Preprocessing& steps = info.preprocessing;
  const double most = 255 * steps.scale.value_or(1);
  if (steps.mean.empty() || most <= 0 || std::ranges::min(steps.mean) <= 2 * most) return;
  throw InputError(
      "the mean for {} is {:.6g}, but its pixels are scaled to 0..{:.6g} before that is taken off. "
      "For a mean in 0..255, add -scale=1, or `scale = 1` in a harness file.",
      info.source, steps.mean[0], most);
}

// Throws an InputError that names the model and the setting to change.
void CheckScaledOnce(const Harness& harness, const Probes& probes, const ProbeRunner& run) {
  const Space& space = harness.space;
  const bool table = space.kind == InputKind::kTable;
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    if (space.kind == InputKind::kImage) CheckUnitsOfMean(info);
    if ((space.codec && !table) || info.port.whole() || (table && !info.port.inputs.empty()))
      continue;
    const auto refuse = [&](const char* what, const char* flags) {
      throw InputError(
          "{} {}, so a scaler would be applied twice: it is given {}{}. Use {}, or set that for "
          "this model in a harness file.",
          info.source, what, info.input,
          table ? ", by the `mean` and `std` of the features file unless it has its own" : "",
          flags);
    };
    const Votes votes = CompareScalers(*model, space, probes.seeds[0]);
    if (votes.Carries(votes.same)) refuse("standardises its input itself", "-mean=0 -std=1");
    // Any other scaling that only a twin has may be the very fault of its conversion.
    if (model != harness.models[0]) continue;
    if (votes.Carries(votes.unscaled)) {
      refuse("scales its input itself",
             info.preprocessing.mean.empty() && info.preprocessing.std.empty()
                 ? "-scale=1"
                 : "-scale=1 -mean=0 -std=1");
    }
    if (votes.Carries(votes.uncentred)) refuse("scales its input itself", "-mean=0 -std=1");
    if (table && !info.white_box() && probes.noise && !info.preprocessing.std.empty() &&
        AnswersOnlyToCells(*model, probes.seeds[0], run)) {
      refuse("tells rows apart only in their own units, as one with a scaler inside does",
             "-mean=0 -std=1");
    }
  }
}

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
  if (left.size() != right.size()) return INFINITY;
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
    run([&] { scores = model.Confirm(input).scores; });
    // Dropout and noise show on any input, so one is enough where a run takes long.
    constexpr double kSlow = 1e9;
    const bool spares = info.cost > kSlow && !first.empty();
    std::vector<float> again = scores;
    if (!spares) run([&] { again = model.Confirm(input).scores; });
    if (const float change = Distance(scores, again); change > kJitter) {
      throw InputError(
          "{} is not deterministic: two runs on one input gave scores {:.3g} apart. Export it in "
          "evaluation mode, without dropout or noise.",
          info.source, change);
    }
    if (first.empty()) first = scores;
    varies = varies || Distance(first, scores) > 0;
    if (spares && varies) break;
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
  return std::ranges::any_of(inputs, [&](const Values& input) {
    return std::ranges::any_of(model.Run({{input}, Taps::kNone, {sum}}).TakeGradient(0),
                               [](float slope) { return slope != 0; });
  });
}

struct Mistake {
  const char* advice;
  float factor;
  bool swaps_channels;
};

constexpr Mistake kMistakes[] = {
    {"values 255 times as large (`scale`)", 255, false},
    {"values 255 times as small (`scale`)", 1.0F / 255, false},
    {"the other channel order (`channels`)", 1, true},
    {"values 255 times as large (`scale`) in the other channel order (`channels`)", 255, true},
};

std::vector<Mistake> MistakesFor(const Harness& harness) {
  const Space& space = harness.space;
  const bool colour = space.kind == InputKind::kImage && space.shape[2] == 3;
  std::vector<Mistake> mistakes;
  if (space.codec || TakesTokens(harness.consumers, space)) return mistakes;
  std::ranges::copy_if(kMistakes, std::back_inserter(mistakes),
                       [&](const Mistake& mistake) { return colour || !mistake.swaps_channels; });
  return mistakes;
}

Values Apply(const Mistake& mistake, Values values) {
  for (float& value : values) value *= mistake.factor;
  for (size_t i = 0; mistake.swaps_channels && i < values.size(); i += 3) {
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
      probes.noise && harness.models[0]->info().box_outputs.empty() &&
      (!space.codec || std::ranges::count(inputs, inputs[0]) < std::ssize(inputs));
  if (probes.noise) inputs.push_back(Noise(harness, inputs[0]));
  CheckScaledOnce(harness, probes, run);
  const bool uses_gradients = std::ranges::any_of(harness.constraints, &Constraint::has_gradients);
  std::vector<const Model*> steered;
  for (const auto& model : harness.models) {
    // A twin that ignores its input is a finding on the seeds, or near them.
    const bool varies = CheckRepeats(*model, inputs, must_vary && model == harness.models[0], run);
    if (varies && uses_gradients && !model->info().positions().listed && model->info().white_box())
      steered.push_back(model.get());
  }
  InParallel(steered.size(), [&](size_t i) {
    if (HasGradient(*steered[i], inputs)) return;
    messages.warning(fmt::format(
        "the gradient of {} is zero on every input tried. Other models' gradients and random "
        "changes will search it.",
        steered[i]->info().name));
  });
}

std::string DiagnoseDisagreement(const Harness& harness, const std::vector<RootPtr>& roots) {
  const std::string& oracle = harness.oracle_spec.name;
  if (oracle == "boxes" || oracle == "mask" || oracle == "tokens" || oracle == "ctc")
    return "Check each model's preprocessing, and that the seeds are inputs that the models were "
           "made for.";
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
    for (const Mistake& mistake : MistakesFor(harness)) {
      size_t agreed = 0;
      for (size_t i = 0; i < inputs.size(); ++i) {
        std::vector<int> tried = labels[i];
        tried[model] = LabelOf(harness.models[model]->Confirm(Apply(mistake, inputs[i])).scores);
        agreed += std::ranges::count(tried, tried[0]) == std::ssize(tried) ? 1 : 0;
      }
      if (agreed <= best) continue;
      best = agreed;
      advice =
          fmt::format(" If {} gets {}, the models agree on {} of {} seeds tried.",
                      harness.models[model]->info().name, mistake.advice, agreed, inputs.size());
    }
  }
  return text + advice;
}

std::string DiagnoseInaccuracy(const Harness& harness, const std::vector<RootPtr>& roots,
                               const std::vector<int>& truths) {
  const auto count_right = [&](const Mistake& mistake) {
    size_t right = 0;
    for (size_t i = 0; i < roots.size(); ++i) {
      const Confirmation answer = harness.models[0]->Confirm(Apply(mistake, roots[i]->values));
      right += LabelOf(answer.scores) == truths[i] ? 1 : 0;
    }
    return right;
  };
  size_t best = count_right({"", 1, false}) + (roots.size() / 3);
  std::string advice;
  for (const Mistake& mistake : MistakesFor(harness)) {
    const size_t right = count_right(mistake);
    if (right <= best) continue;
    best = right;
    advice = fmt::format(" If it gets {}, it is right on {} of {} seeds tried.", mistake.advice,
                         right, roots.size());
  }
  return advice;
}

}  // namespace dxp::inline harnesses
