// Gradients tell which changes do least for the finding, and those go first. Where they tell too
// little, as in a quantised model's noise or at a hidden threshold, delta debugging takes over.
// Only the runtimes' verdict accepts a step.

#include "fuzzer/minimize/minimizer.h"

#include "corpus/base/hash.h"
#include "fuzzer/minimize/slopes.h"
#include "fuzzer/minimize/trader.h"
#include "harnesses/domains/describe_change.h"

namespace dxp {
namespace {

using Places = std::vector<size_t>;

class Minimizer {
 public:
  Minimizer(const Harness& harness, const Region& region, Finding finding, const Reference& seed,
            const MinimizeLimits& limits)
      : harness_(harness),
        region_(region),
        rest_(region.box().rest),
        seed_(seed),
        limits_(limits),
        best_(std::move(finding)),
        bucket_(best_.Bucket()),
        point_(region.Locate(best_.input.values)),
        distance_(DistanceFromSeed({best_.input.values, region.OriginAt(point_)}, harness.space)),
        rng_(Hash(best_.input.values)) {}

  Finding Run() && {
    until_ = limits_.runs;
    if (Trader::Suits(harness_, best_)) Trade();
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
    Finding next{{.origin = region_.OriginAt(point)}, best_.seed_label, best_.confirmed};
    region_.Render(point, next.input.values);
    const double distance = DistanceFromSeed(next.input, harness_.space);
    const bool fewer =
        fewer_will_do && std::ranges::mismatch(point, point_, [&](const float& now, float was) {
                           return now == was || now != rest_[&now - point.data()];
                         }).in1 != point.end();
    if (distance == 0 || (distance > distance_ && !(fewer && distance <= start_))) return false;
    if (next.input.values != best_.input.values) {
      ++runs_;
      next.confirmed = harness_.Confirm(next.input.values, &seed_);
      if (!next.confirmed.verdict.is_finding() || next.Bucket() != bucket_) return false;
    }
    best_ = std::move(next);
    point_ = std::move(point);
    distance_ = distance;
    return true;
  }

  void Trade() {
    constexpr size_t kRunsOfStep = 4;
    const size_t steps = limits_.runs / 3 / kRunsOfStep;
    Trader trader(harness_, region_, best_, point_);
    for (size_t step = 0; step < steps && !Spent(); ++step) {
      runs_ += kRunsOfStep;
      if (auto point = trader.Step(static_cast<float>(step) / steps)) Try(std::move(*point), false);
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
  const Reference& seed_;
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
                 const Reference& seed, const MinimizeLimits& limits) {
  return Minimizer(harness, region, std::move(finding), seed, limits).Run();
}

}  // namespace dxp
