#include "harnesses/models/verdict/losses.h"

#include <ATen/ATen.h>

namespace dxp::verdict {
namespace {

using at::Tensor;

// docs/verdict.md gives the figures of healthy and faulty twins from which these come.
constexpr double kMostClipped = 0.03;  // On a tenth of the seeds.
constexpr double kLeastUsed = 1.0 / 16;
constexpr double kMostLost = 0.25;  // On half of the seeds.
constexpr size_t kFewestSeeds =
    10;  // One seed alone may well lie far out, or use little of a range.

void SetColumn(Matrix& matrix, size_t column, const Tensor& values) {
  const Matrix host = ToMatrix(values.nan_to_num(0, 0, 0).unsqueeze(1), values.size(0));
  for (size_t row = 0; row < host.rows(); ++row) matrix[row][column] = host[row][0];
}

float FiniteOrZero(float value) { return std::isfinite(value) ? value : 0; }

// For each input, the length of the difference over that of what is expected.
Tensor RelativeErrors(const Walk& walk, const Tensor& actual, const Tensor& expected) {
  const Tensor own = actual.is_non_overlapping_and_dense() ? actual : actual.contiguous();
  const SquareSums sums(walk.ByRow(own).unsqueeze(1),
                        walk.ByRow(StoredLike(own, expected)).unsqueeze(1));
  return (sums.errors / sums.sizes).sqrt().flatten();
}

// The gap to the reference may also come from rounded constants, and that to the twin without its
// saturation from a ReLU that a range stands for. What is clipped shows in both.
Tensor ClippedBetween(const Site& site, Walk& walk, const Comparison& both) {
  Tensor apart = RelativeErrors(walk, both.actual, both.expected);
  if (Largest(apart) < kMostClipped / 2) return apart;
  const Tensor own = RelativeErrors(walk, both.actual, walk.unsaturated.Floats(site.link.twin));
  return at::minimum(apart, own);
}

// A share as a percentage with two digits.
std::string InPercent(double share) {
  return share < 0.995 ? fmt::format("{:.2g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

// Within a layer, the reference has no value to compare with.
Tensor ClippedWithin(const Sites& sites, const Site& site, Walk& walk) {
  Tensor most = at::zeros({walk.rows()});
  for (const size_t quantizer : site.quantizers) {
    const Node& node = *sites.quantizers[quantizer];
    if (MayRectify(node)) continue;
    const Tensor given = walk.actual.Floats(node.inputs[0]);
    const Tensor kept =
        given.clamp(node.grid->Real(node.grid->low), node.grid->Real(node.grid->high));
    most = at::maximum(most, RelativeErrors(walk, kept, given));
  }
  return most;
}

double Quantile(const Matrix& matrix, size_t column, double share) {
  std::vector<float> values(matrix.rows());
  for (size_t row = 0; row < values.size(); ++row) values[row] = matrix[row][column];
  const auto place = values.begin() + static_cast<ptrdiff_t>(share * (values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

class Losses {
 public:
  Losses(const Sites& sites, const Readings& seeds) : sites_(sites), seeds_(seeds) {}

  std::optional<Fault> FindBadRange(size_t place) const {
    const Site& site = sites_.all[place];
    if (site.quantizers.empty() || seeds_.lost.rows() < kFewestSeeds) return std::nullopt;
    const double clipped = Quantile(seeds_.clipped, place, 0.9);
    const size_t tightest =
        std::ranges::max(site.quantizers, {}, [&](size_t one) { return Overshoot(place, one); });
    if (clipped > kMostClipped && Overshoot(place, tightest) > 0) {
      return OfRange(
          place, tightest,
          fmt::format("That clips {:.0f}% or more of the values on a tenth of the seeds.",
                      100 * clipped));
    }
    const size_t widest =
        std::ranges::min(site.quantizers, {}, [&](size_t one) { return Use(one); });
    if (Use(widest) >= kLeastUsed || Quantile(seeds_.lost, place, 0.5) == 0) return std::nullopt;
    return OfRange(place, widest, fmt::format("They use {:.2g}% of its steps.", 100 * Use(widest)));
  }

  double Lost(size_t place) const { return Quantile(seeds_.lost, place, 0.5); }

  Fault OfRounding(size_t place) const {
    const Site& site = sites_.all[place];
    const Subject& twin = sites_.subjects.twin;
    if (site.layer != nullptr) {
      const Bounded weights = WeightsByNeuron(twin, *site.layer->in_twin);
      std::string words = fmt::format("Its rounding costs {} of its values on a typical seed.",
                                      InPercent(Lost(place)));
      if (!weights.exact() &&
          weights.above.max().item<float>() < 1.01F * weights.above.min().item<float>()) {
        words += fmt::format(
            " All its neurons share one scale, and {:.0f}% of its weights round to zero. Quantise "
            "it per channel, or keep it in float.",
            100 * weights.tensor().eq(0).to(at::kFloat).mean().item<double>());
      }
      return sites_.FaultAt(*site.layer->in_twin, words);
    }
    const std::string words = fmt::format(
        "Rounding its results costs {} of them on a typical seed. Give them more bits, or "
        "keep them in float.",
        InPercent(Lost(place)));
    if (site.quantizers.empty())
      return sites_.FaultAt(twin.graph.nodes[site.twin_nodes.back()], words);
    const size_t coarsest =
        std::ranges::min(site.quantizers, {}, [&](size_t one) { return Use(one); });
    return sites_.FaultAt(*sites_.quantizers[coarsest], words);
  }

 private:
  Interval RangeOf(size_t quantizer) const {
    const Grid& grid = *sites_.quantizers[quantizer]->grid;
    return {grid.Real(grid.low), grid.Real(grid.high)};
  }

  // Without what a ReLU that was folded into the range takes away on purpose.
  Interval Reached(size_t place, size_t quantizer) const {
    Interval reached = seeds_.reached[quantizer];
    if (seeds_.least[place] >= 0)
      reached.low = std::max(reached.low, std::min(RangeOf(quantizer).low, 0.0));
    return reached;
  }

  double Overshoot(size_t place, size_t quantizer) const {
    const auto [low, high] = RangeOf(quantizer);
    const Interval reached = Reached(place, quantizer);
    return std::max(reached.high - high, low - reached.low) / (high - low);
  }

  double Use(size_t quantizer) const {
    const auto [low, high] = RangeOf(quantizer);
    const Interval& reached = seeds_.reached[quantizer];
    if (reached.low == 0 && reached.high == 0)
      return 1;  // Every range holds a mask of zeros exactly.
    return std::max(reached.high, low < 0 ? -reached.low : 0) / std::max(high, -low);
  }

  Fault OfRange(size_t place, size_t quantizer, const std::string& effect) const {
    const Node& node = *sites_.quantizers[quantizer];
    const auto [low, high] = RangeOf(quantizer);
    const Interval reached = Reached(place, quantizer);
    return sites_.FaultAt(
        node, fmt::format("Its quantiser `{}` has the range {:.4g} to {:.4g}, but the seeds give "
                          "it {:.4g} to {:.4g}. {} Calibrate "
                          "it again, on many inputs that are preprocessed as the seeds are.",
                          node.file_name(), low, high, reached.low + 0.0, reached.high, effect));
  }

  const Sites& sites_;
  const Readings& seeds_;
};

}  // namespace

void BeginLosses(const Sites& sites, Readings& readings) {
  readings.clipped = readings.lost = readings.highest = readings.lowest =
      Matrix(readings.failed.size(), sites.all.size());
  readings.least.resize(sites.all.size());
  readings.reached.resize(sites.quantizers.size());
}

void MeasureLosses(const Sites& sites, size_t place, Walk& walk,
                   const std::optional<Comparison>& compared, Readings& readings) {
  const Site& site = sites.all[place];
  for (const size_t quantizer : site.quantizers) {
    const auto [low, high] = Extremes(walk.actual.Floats(sites.quantizers[quantizer]->inputs[0]));
    readings.reached[quantizer] = {FiniteOrZero(low), FiniteOrZero(high)};
  }
  if (site.link.selects) return;

  const Tensor expected =
      compared ? compared->expected
               : site.layer
                     ->RunReference(sites.subjects, walk.actual.Floats(site.layer->start.twin),
                                    Arithmetic::kUnrounded)
                     .tensor();
  const Tensor actual = walk.actual.Floats(site.link.twin);
  // One neuron with large weights would hide that the others have lost theirs.
  constexpr int64_t kFewestPositions = 16;
  if (site.layer != nullptr && site.link.positions >= kFewestPositions) {
    const SquareSums sums(site.link.ByChannel(actual), site.link.ByChannel(expected));
    const Tensor sizes = sums.sizes.view({std::ssize(readings.failed), -1});
    const Tensor errors = sums.errors.view_as(sizes);
    const Tensor typical = std::get<0>((errors / sizes).nan_to_num(0, 0, 0).median(1));
    SetColumn(readings.lost, place, at::maximum(errors.sum(1) / sizes.sum(1), typical).sqrt());
  } else {
    SetColumn(readings.lost, place, RelativeErrors(walk, actual, expected));
  }
  if (!site.quantizers.empty()) {
    SetColumn(readings.clipped, place,
              site.layer == nullptr ? ClippedBetween(site, walk, compared.value())
                                    : ClippedWithin(sites, site, walk));
  }
  const Tensor feed = walk.Feed(site);
  for (int64_t row = 0; row < feed.size(0); ++row) {
    const auto [low, high] = Extremes(feed[row]);
    readings.lowest[row][place] = FiniteOrZero(low);
    readings.highest[row][place] = FiniteOrZero(high);
  }
  readings.least[place] = FiniteOrZero(Extremes(expected).first);
}

std::vector<Fault> FindLosses(const Sites& sites, const Readings& seeds, bool at_any_rate) {
  constexpr size_t kMost = 3;
  if (seeds.lost.rows() == 0) return {};
  const Losses losses(sites, seeds);
  std::vector<Fault> found;
  const auto add = [&](Fault fault) {
    if (found.size() < kMost && std::ranges::count(found, fault.layer, &Fault::layer) == 0)
      found.push_back(std::move(fault));
  };
  // A bad range spoils those behind it, so the first comes first.
  std::vector<size_t> rounding;
  for (size_t place = 0; place < sites.all.size(); ++place) {
    if (std::optional<Fault> fault = losses.FindBadRange(place)) add(std::move(*fault));
    if (!sites.all[place].twin_nodes.empty()) rounding.push_back(place);
  }
  std::ranges::stable_sort(rounding, std::greater(),
                           [&](size_t place) { return losses.Lost(place); });
  constexpr double kFloatNoise = 1e-5;
  const double limit = at_any_rate && found.empty()       ? kFloatNoise
                       : seeds.lost.rows() < kFewestSeeds ? INFINITY
                                                          : kMostLost;
  for (const size_t place : rounding) {
    if (losses.Lost(place) > limit) add(losses.OfRounding(place));
  }
  return found;
}

}  // namespace dxp::verdict
