#include "mutators/core/lineage.h"

namespace dxp::inline mutator_core {

Task<Point> Lineage::Begin(std::optional<Aim> aim) {
  if (entry_) {
    region_ = harness_->RegionOf(*entry_);
    if (region_) co_return region_->Locate(entry_->values);
  }
  Point hint;
  if (aim && constraint_->takes_hint()) {
    question_ = {Question::Kind::kSlope, aim->model, aim->objective, root_->values};
    hint = (co_await Pending{{}, this, nullptr}).gradient;
    for (float& slope : hint) slope *= aim->sign;
  }
  region_ = constraint_->Open(root_, constraint_->Place(*root_, hint, rng_));
  co_return region_->box().rest;
}

bool Lineage::Reopen(const std::vector<int>& parameters) {
  std::unique_ptr<Region> region = constraint_->Open(root_, parameters);
  if (!region) return false;
  region_ = std::move(region);
  return true;
}

Lineage::Pending Lineage::Ask(Question::Kind kind, const Aim& aim, const Point& point) {
  question_.kind = kind;
  question_.model = aim.model;
  question_.objective = aim.objective;
  question_.support = region_->support();
  asked_ = &point;
  region_->Render(point, question_.input);
  return {{}, this, &point};
}

void Lineage::Reply(Answer answer) {
  answer_ = std::move(answer);
  waiting_.resume();
}

Answer Lineage::Pending::await_resume() const {
  Answer& answer = lineage->answer_;
  if (point != nullptr && !answer.gradient.empty() && !lineage->region_->is_plain()) {
    answer.gradient = lineage->region_->PullBack(*point, answer.gradient);
  }
  return std::move(answer);
}

}  // namespace dxp::inline mutator_core
