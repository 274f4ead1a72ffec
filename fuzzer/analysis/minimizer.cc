// Gradients tell which changes do least for the finding, and those go first. Where they tell too
// little, as in a quantised model's noise or at a hidden threshold, delta debugging takes over.
// Only the runtimes' verdict accepts a step.

#include "fuzzer/analysis/minimizer.h"

#include <cmath>
#include <optional>
#include <vector>

#include "corpus/base/hash.h"
#include "harnesses/domains/describe_change.h"
#include "mutators/core/moves.h"

namespace dxp::analysis {
namespace {

// How much each parameter at `point` helps the finding to hold. The models nearest to losing their
// label count most, each by a little chance. Empty if no model gives a gradient.
Point HelpfulSlopes(const Harness& harness, const Region& region, const Point& point,
                    const Finding& finding, const Reference& seed, Rng& rng) {
  const Confirmed& confirmed = finding.confirmed;
  if (!AllFinite(confirmed.scores)) return {};
  const Matrix pressure =
      harness.by_labels() ? Matrix() : harness.oracle->Press(confirmed.scores, seed).slopes;
  if (!harness.has_classes() && pressure.rows() == 0) return {};
  Point sum;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    if (!harness.models[model]->info().white_box()) continue;
    Objective objective{.index = confirmed.verdict.labels[model]};
    float weight = 1;
    if (pressure.rows() > 0) {
      objective = {.kind = Objective::Kind::kWeighted, .weights = pressure[model]};
    } else {
      constexpr float kSoftening = 0.3F;
      const float lead = std::max(0.0F, LeadOf(confirmed.scores[model], objective.index));
      weight = rng.Uniform(0.5F, 1) / (kSoftening + lead);
    }
    Request request{
        .inputs = {finding.input.values}, .objectives = {objective}, .graph_will_do = true};
    if (!region.support().empty()) request.supports = {region.support()};
    const Point slopes =
        region.PullBack(point, harness.models[model]->Run(request).TakeGradient(0));
    sum.resize(slopes.size());
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * slopes[i];
  }
  return sum;
}

// Trades changes that do little for a finding against those that do much. It descends on the L1
// distance, while a price for each model keeps that model on its label.

class L1Minimizer {
 public:
  // Only parameters that `start` has changed move, and none further than its largest change.
  L1Minimizer(const Harness& harness, const Region& region, const Finding& finding, Point start);

  // Whether the finding is one of labels, with gradients, on an image or a tensor.
  static bool Suits(const Harness& harness, const Finding& finding);

  // Takes a step, with `progress` from 0 to 1. Returns the point that it left, if the models with
  // gradients gave their labels there.
  std::optional<Point> Step(float progress);

 private:
  struct ModelTerm {
    const Model* model;
    int label;
    float least;      // The lead that it must keep.
    float price = 0;  // What a unit of lead is worth in distance.
  };

  void Move(const Point& pull, float stride);

  const Region& region_;
  std::vector<ModelTerm> terms_;
  std::vector<size_t> places_;
  Point point_;
  float largest_ = 0;
};

bool L1Minimizer::Suits(const Harness& harness, const Finding& finding) {
  return harness.by_labels() && !harness.space.codec && AllFinite(finding.confirmed.scores) &&
         std::ranges::any_of(harness.models,
                             [](const auto& model) { return model->info().white_box(); });
}

L1Minimizer::L1Minimizer(const Harness& harness, const Region& region, const Finding& finding,
                         Point start)
    : region_(region), point_(std::move(start)) {
  const Point& rest = region.box().rest;
  for (size_t i = 0; i < point_.size(); ++i) {
    if (point_[i] != rest[i]) places_.push_back(i);
    largest_ = std::max(largest_, std::abs(point_[i] - rest[i]));
  }
  const Confirmed& confirmed = finding.confirmed;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    if (!harness.models[model]->info().white_box()) continue;
    const int label = confirmed.verdict.labels[model];
    const float lead = LeadOf(confirmed.scores[model], label);
    terms_.push_back(
        {harness.models[model].get(), label, std::min(lead, harness.oracle->min_margin())});
  }
}

std::optional<Point> L1Minimizer::Step(float progress) {
  Point here = point_;
  Snap(region_.box(), here);
  Values input;
  region_.Render(here, input);

  bool holds = true;
  Point pull(here.size());
  for (ModelTerm& term : terms_) {
    Response response = term.model->Run({.inputs = {input}, .objectives = {{.index = term.label}}});
    const Point slopes = region_.PullBack(here, response.TakeGradient(0));
    const float room = LeadOf(response.scores[0], term.label) - term.least;
    holds &= room >= 0;
    float sum = 0;
    for (const size_t i : places_) sum += std::abs(slopes[i]);
    if (!(sum > 0) || !std::isfinite(room)) continue;
    // At the fair price, a change of average slope just pays for itself.
    const float fair = places_.size() / sum;
    if (term.price == 0) term.price = fair / 2;
    const float shortfall = std::clamp((0.3F * term.least) - room, -1.0F, 1.0F);
    term.price = std::clamp(term.price * std::exp(0.1F * shortfall), fair / 50, fair * 50);
    const float urgency = std::exp(0.5F * shortfall);
    for (const size_t i : places_) pull[i] += urgency * term.price * slopes[i];
  }
  Move(pull, largest_ * std::lerp(0.2F, 0.02F, progress));
  return holds ? std::optional(std::move(here)) : std::nullopt;
}

// A step along the pull, and then one toward the seed that stops there.
void L1Minimizer::Move(const Point& pull, float stride) {
  const Box& box = region_.box();
  for (const size_t i : places_) {
    const float change = point_[i] - box.rest[i] + (stride * std::clamp(pull[i], -3.0F, 3.0F));
    const float size = std::clamp(std::abs(change) - stride, 0.0F, largest_);
    point_[i] = std::clamp(box.rest[i] + std::copysign(size, change), box.low[i], box.high[i]);
  }
}

using Places = std::vector<size_t>;

class Minimizer {
 public:
  Minimizer(const Harness& harness, const Region& region, Finding finding,
            const MinimizeLimits& limits)
      : harness_(harness),
        region_(region),
        rest_(region.box().rest),
        seed_(finding.seed),
        limits_(limits),
        best_(std::move(finding)),
        bucket_(best_.Bucket()),
        point_(region.Locate(best_.input.values)),
        distance_(DistanceFromSeed({best_.input.values, region.OriginAt(point_)}, harness.space)),
        rng_(Hash(best_.input.values)) {}

  Finding Run() && {
    until_ = limits_.runs;
    if (L1Minimizer::Suits(harness_, best_)) DescendOnL1();
    // What is left after the drops goes to making the last changes smaller.
    until_ = limits_.runs * 3 / 4;
    constexpr int kPatience = 4;
    for (int misses = 0; misses < kPatience && !Spent() && runs_ < until_ * 2 / 3;)
      misses = DropLeastHelpful() ? 0 : misses + 1;
    Sweep(0);
    until_ = limits_.runs;
    Shrink(Changed());
    Sweep(0.5F);
    for (const size_t place : Changed()) Shrink({&place, 1});
    return std::move(best_);
  }

 private:
  bool Spent() const { return runs_ >= until_ || limits_.stopped(); }

  Places Changed() const {
    Places places;
    for (size_t i = 0; i < point_.size(); ++i) {
      if (point_[i] != rest_[i]) places.push_back(i);
    }
    return places;
  }

  // `from`, with the changes at these places cut to a share of their size.
  Point Scaled(Point from, std::span<const size_t> places, float share) const {
    const float grain = region_.box().grain;
    for (const size_t i : places) {
      const float change = (from[i] - rest_[i]) * share;
      from[i] = rest_[i] + (grain > 0 ? std::trunc(change / grain) * grain : change);
    }
    return from;
  }

  // Moves there if the finding holds, and is no further from the seed or has lost a change.
  bool Try(Point point, bool fewer_will_do = true) {
    if (point == point_ || Spent()) return false;
    Finding next = best_;
    next.input = {.origin = region_.OriginAt(point)};
    region_.Render(point, next.input.values);
    const double distance = DistanceFromSeed(next.input, harness_.space);
    const bool fewer =
        fewer_will_do && std::ranges::mismatch(point, point_, [&](const float& now, float was) {
                           return now == was || now != rest_[&now - point.data()];
                         }).in1 != point.end();
    if (distance == 0 || (distance > distance_ && !(fewer && distance <= start_))) return false;
    if (next.input.values != best_.input.values) {
      ++runs_;
      next = (best_.confirmed.layer ? ConfirmStored : ConfirmFinding)(
          harness_, std::move(next.input), &seed_);
      if (!next.holds() || next.Bucket() != bucket_) return false;
    }
    best_ = std::move(next);
    point_ = std::move(point);
    distance_ = distance;
    return true;
  }

  void DescendOnL1() {
    constexpr size_t kRunsOfStep = 4;
    const size_t steps = limits_.runs / 3 / kRunsOfStep;
    L1Minimizer descent(harness_, region_, best_, point_);
    for (size_t step = 0; step < steps && !Spent(); ++step) {
      runs_ += kRunsOfStep;
      if (auto point = descent.Step(static_cast<float>(step) / steps))
        Try(std::move(*point), false);
    }
  }

  bool DropLeastHelpful() {
    const Point slopes = HelpfulSlopes(harness_, region_, point_, best_, seed_, rng_);
    if (slopes.empty()) return false;
    runs_ += 2;
    Places places = Changed();
    const auto help = [&](size_t i) { return point_[i] > rest_[i] ? slopes[i] : -slopes[i]; };
    std::ranges::stable_sort(places, {}, help);
    // A third at most, since the gradient changes along the way.
    for (size_t count = (places.size() + 2) / 3; count > 0; count /= 2) {
      if (Try(Scaled(point_, std::span(places).first(count), 0))) return true;
    }
    return false;
  }

  // Cuts random groups of changes to a share. The groups grow with success, and shrink without.
  void Sweep(float share) {
    for (size_t size = SIZE_MAX; !Spent();) {
      Places places = Changed();
      for (size_t i = places.size(); i > 1; --i) std::swap(places[i - 1], places[rng_.Below(i)]);
      size = std::clamp<size_t>(size, 1, std::max<size_t>(1, places.size() / 2));
      constexpr size_t kMostGroups = 64;
      const size_t end = size == 1 ? places.size() : std::min(places.size(), size * kMostGroups);
      size_t gains = 0;
      for (size_t first = 0; first < end; first += size) {
        const auto group = std::span(places).subspan(first, std::min(size, end - first));
        const size_t before = runs_;
        gains += Try(Scaled(point_, group, share)) && runs_ > before ? 1 : 0;
      }
      if (gains == 0 && size == 1) return;
      if (gains == 0) size /= 2;
      if (4 * gains * size > end) size *= 2;
    }
  }

  // Bisects on one share for all these changes.
  void Shrink(std::span<const size_t> places) {
    const Point from = point_;
    if (Try(Scaled(from, places, 0))) return;
    constexpr int kHalvings = 8;
    float low = 0;
    float high = 1;
    for (int i = 0; i < kHalvings; ++i) {
      const float middle = (low + high) / 2;
      const Point point = Scaled(from, places, middle);
      (point == point_ || Try(point) ? high : low) = middle;
    }
  }

  const Harness& harness_;
  const Region& region_;
  const Point& rest_;
  const Reference seed_;
  const MinimizeLimits& limits_;
  Finding best_;
  std::string bucket_;
  Point point_;
  double distance_;
  double start_ = distance_;
  Rng rng_;
  size_t runs_ = 0;
  size_t until_ = 0;
};

}  // namespace

size_t UsualMinimizeRuns(const Harness& harness) {
  // The cost of a black box is unknown, so the input's size stands in for it.
  constexpr double kCostOfValue = 2e4;
  double cost = 0;
  for (const auto& model : harness.models) {
    cost += model->info().white_box() ? model->info().cost : kCostOfValue * harness.space.size();
  }
  constexpr double kBudget = 2e10;
  return std::clamp(kBudget / cost, 300.0, 3000.0);
}

Finding Minimize(const Harness& harness, const Region& region, Finding finding,
                 const MinimizeLimits& limits) {
  return Minimizer(harness, region, std::move(finding), limits).Run();
}

}  // namespace dxp::analysis
