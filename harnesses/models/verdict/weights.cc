#include "harnesses/models/verdict/weights.h"

#include <ATen/ATen.h>

#include "corpus/base/text.h"

namespace dxp::verdict {
namespace {

using at::Tensor;
using Kind = WeightChange::Kind;

double Share(const Tensor& flags) { return flags.to(at::kFloat).mean().item<double>(); }

// The least-squares factor from `from` to `to` along an axis, where `to` is not zero. Weight decay
// leaves a dead neuron with weights whose squares a float cannot hold.
Tensor Gain(const Tensor& from, const Tensor& to, int64_t axis) {
  const Tensor kept = (from * to.ne(0)).to(at::kDouble);
  return ((kept * to).sum(axis, true) / kept.square().sum(axis, true).clamp_min(1e-300))
      .to(at::kFloat);
}

struct Residual {
  Residual(const Tensor& expected, const Tensor& actual, const Tensor& step)
      : values(actual - expected),
        tolerance(step + (1e-4 * expected.abs().amax(1, true)) + 1e-30),
        beyond(values.abs() > tolerance) {}

  Tensor values;
  Tensor tolerance;  // About one step.
  Tensor beyond;
};

// Settles the usual case in floats, and on a few rows at a time, which stay in the cache.
bool PlainlyFits(const Bounded& reference, const Bounded& twin) {
  const int64_t rows = std::max<int64_t>(16, (1 << 16) / twin.tensor().size(1));
  for (int64_t first = 0; first < twin.tensor().size(0); first += rows) {
    const auto some = [&](const Tensor& matrix) { return matrix.slice(0, first, first + rows); };
    const Tensor before = some(reference.tensor()).contiguous();
    const Tensor after = some(twin.tensor()).contiguous();
    const Tensor gain =
        ((before * after).sum(1, true) / before.square().sum(1, true)).nan_to_num(0, 0, 0);
    const Tensor expected = gain * before;
    Tensor beyond = (after - expected).abs_().sub_(1e-4 * expected.abs().amax(1, true));
    if (!twin.exact()) beyond.sub_(some(twin.above));
    if (!reference.exact()) beyond.sub_(gain.abs() * some(reference.above));
    if (!(Extremes(beyond).second <= 1e-30)) return false;
  }
  return true;
}

bool HoldsSameValues(const Tensor& reference, const Tensor& twin, const Tensor& step) {
  const auto sorted = [](const Tensor& values) { return std::get<0>(values.flatten().sort()); };
  const Tensor apart = (sorted(reference) - sorted(twin)).abs();
  const Tensor allowed = step.max() + (1e-4 * reference.abs().max());
  return (apart.max().le(allowed) & apart.mean().lt((reference - twin).abs().mean() / 10))
      .item<bool>();
}

// A wrong zero point moves all weights of a neuron by whole steps.
std::optional<WeightChange> FindShift(const Tensor& reference, const Tensor& twin,
                                      const Tensor& step) {
  const Tensor centred = reference - reference.mean(1, true);
  const Tensor gain =
      (centred * twin).sum(1, true) / centred.square().sum(1, true).clamp_min(1e-30);
  const Tensor shift = (twin - (gain * reference)).mean(1, true);
  if (Share(Residual((gain * reference) + shift, twin, step).beyond) > 0.001) return std::nullopt;
  const Tensor steps = (shift / step.mean(1, true)).nan_to_num(0, 0, 0).flatten();
  const Tensor shifted = (steps.abs() > 0.75).nonzero().flatten();
  if (shifted.numel() == 0) return std::nullopt;
  WeightChange change{Kind::kShifted};
  if (shifted.numel() == 1) change.neuron = shifted.item<int>();
  change.words = fmt::format(
      "The weights of {} are off by {:+.0f} in their whole numbers, so their zero point is wrong.",
      Count(shifted.numel(), "neuron"), steps.index_select(0, shifted).median().item<double>());
  return change;
}

}  // namespace

double Likeness(const Tensor& reference, const Tensor& twin) {
  static constexpr int64_t kSide = 48;
  const auto corner = [](const Tensor& matrix) {
    return matrix.slice(0, 0, kSide).slice(1, 0, kSide).to(at::kFloat).sign().flatten();
  };
  const auto as_matrix = [](const Tensor& weights) {
    return weights.slice(0, 0, kSide).flatten(1);
  };
  const auto cosine = [&](const Tensor& a, const Tensor& b) {
    return std::abs(at::cosine_similarity(corner(a), corner(b), 0).item<double>());
  };
  double best =
      reference.size(0) == twin.size(0) ? cosine(as_matrix(reference), as_matrix(twin)) : 0;
  if (twin.dim() == 2 && twin.size(1) == reference.size(0)) {
    best = std::max(best, cosine(as_matrix(reference), twin.t()));
  } else if (reference.dim() == 2 && reference.size(1) == twin.size(0)) {
    best = std::max(best, cosine(reference.t(), as_matrix(twin)));
  }
  return best;
}

WeightChange CompareWeights(const Bounded& reference, const Bounded& twin) {
  constexpr int64_t kMostValues = 1 << 23;
  if (reference.tensor().sizes() != twin.tensor().sizes() || PlainlyFits(reference, twin))
    return {};
  const int64_t columns = std::max<int64_t>(1, kMostValues / twin.tensor().size(0));
  const auto part = [&](const Tensor& matrix) { return matrix.slice(1, 0, columns); };
  const auto radius = [&](const Bounded& one) {
    return one.exact() ? at::zeros_like(part(one.tensor())) : part(one.above);
  };
  const Tensor before = part(reference.tensor());
  const Tensor after = part(twin.tensor());
  const Tensor gain = Gain(before, after, 1);
  const Tensor step = radius(twin) + (gain.abs() * radius(reference));
  const Residual residual(gain * before, after, step);
  if (Share(residual.beyond) == 0) return {};
  if (auto shift = FindShift(before, after, step)) return *shift;

  // The fitted gain may itself be off by a step.
  const Tensor wrong = residual.values.abs() > 2 * residual.tolerance;
  const bool one_row = before.size(0) == 1;
  const bool widespread =
      Share(residual.beyond) > (one_row ? 0.2 : 0.02) && Share(residual.beyond.any(1)) > 0.5;
  if (!widespread && Share(wrong) == 0) return {};
  const Tensor zeroed = wrong & after.eq(0);
  if (2 * Share(zeroed) > Share(wrong) &&
      (one_row ? zeroed : zeroed.any(1)).sum().item<int64_t>() > 1)
    return {Kind::kPruned,
            {},
            fmt::format("{:.0f}% of its weights are zero, as after pruning.",
                        100 * Share(after.eq(0)))};
  if (HoldsSameValues(before, after, step))
    return {Kind::kReordered,
            {},
            "It has the reference's weights in another order, as after a wrong transposition."};
  if (widespread) {
    if (before.size(0) > 2 &&
        Share(Residual(Gain(before, after, 0) * before, after, step).beyond) < 0.001)
      return {Kind::kScaledAcross,
              {},
              "Its weights are scaled by input and not by neuron, so their scales lie on the wrong "
              "axis."};
    return {Kind::kRetrained, {}, "Its weights differ throughout, as after training."};
  }
  const auto worst = (residual.values.abs() * wrong).argmax().item<int64_t>();
  const int64_t row = worst / before.size(1);
  const auto rows = wrong.any(1).sum().item<int64_t>();
  WeightChange change{Kind::kFew};
  if (rows == 1) change.neuron = static_cast<int>(row);
  // The rest of a damaged row tells its gain better than the whole row does.
  const double usual =
      (after[row] / before[row]).masked_select(after[row].ne(0)).nanmedian().item<double>();
  change.words = fmt::format(
      "The weights of {} differ by more than rounding. Weight {} of neuron {} is {:.4g}, and "
      "{:.4g} in the reference.",
      Count(rows, "neuron"), worst % before.size(1), row,
      after.flatten()[worst].item<double>() / usual, before.flatten()[worst].item<double>());
  return change;
}

}  // namespace dxp::verdict
