#include "harnesses/scaled_twice.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harnesses/models/input_scaling.h"

namespace dxp {
namespace {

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

}  // namespace

void CheckScaledOnce(const Harness& harness, const Probes& probes, const ProbeRunner& run) {
  const Space& space = harness.space;
  const bool table = space.kind == InputKind::kTable;
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    if (space.kind == InputKind::kImage) CheckUnitsOfMean(info);
    if (space.kind == InputKind::kSet || info.port.whole()) continue;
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

}  // namespace dxp
