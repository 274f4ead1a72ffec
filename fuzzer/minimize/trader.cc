#include "fuzzer/minimize/trader.h"

#include <cmath>

#include "mutators/core/moves.h"

namespace dxp {

bool Trader::Suits(const Harness& harness, const Finding& finding) {
  return harness.by_labels() && !harness.space.codec && AllFinite(finding.confirmed.scores) &&
         std::ranges::any_of(harness.models,
                             [](const auto& model) { return model->info().white_box(); });
}

Trader::Trader(const Harness& harness, const Region& region, const Finding& finding, Point start)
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
    parties_.push_back(
        {harness.models[model].get(), label, std::min(lead, harness.oracle->min_margin())});
  }
}

std::optional<Point> Trader::Step(float progress) {
  Point here = point_;
  Snap(region_.box(), here);
  Values input;
  region_.Render(here, input);

  bool holds = true;
  Point pull(here.size());
  for (Party& party : parties_) {
    Response response =
        party.model->Run({.inputs = {input}, .objectives = {{.index = party.label}}});
    const Point slopes = region_.PullBack(here, response.TakeGradient(0));
    const float room = LeadOf(response.scores[0], party.label) - party.least;
    holds &= room >= 0;
    float sum = 0;
    for (const size_t i : places_) sum += std::abs(slopes[i]);
    if (!(sum > 0) || !std::isfinite(room)) continue;
    // At the fair price, a change of average slope just pays for itself.
    const float fair = places_.size() / sum;
    if (party.price == 0) party.price = fair / 2;
    const float shortfall = std::clamp((0.3F * party.least) - room, -1.0F, 1.0F);
    party.price = std::clamp(party.price * std::exp(0.1F * shortfall), fair / 50, fair * 50);
    const float urgency = std::exp(0.5F * shortfall);
    for (const size_t i : places_) pull[i] += urgency * party.price * slopes[i];
  }
  Move(pull, largest_ * std::lerp(0.2F, 0.02F, progress));
  return holds ? std::optional(std::move(here)) : std::nullopt;
}

// A step along the pull, and then one toward the seed that stops there.
void Trader::Move(const Point& pull, float stride) {
  const Box& box = region_.box();
  for (const size_t i : places_) {
    const float change = point_[i] - box.rest[i] + (stride * std::clamp(pull[i], -3.0F, 3.0F));
    const float size = std::clamp(std::abs(change) - stride, 0.0F, largest_);
    point_[i] = std::clamp(box.rest[i] + std::copysign(size, change), box.low[i], box.high[i]);
  }
}

}  // namespace dxp
