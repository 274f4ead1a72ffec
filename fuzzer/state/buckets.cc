
#include "fuzzer/state/buckets.h"

#include <cmath>

namespace dxp::state {

Buckets::Novelty Buckets::Count(uint64_t seed, const std::string& bucket) {
  const auto [place, new_bucket] = buckets_.try_emplace(bucket);
  std::vector<const std::string*>& known = by_seed_[seed];
  if (std::ranges::count(known, &place->first) > 0) return {};
  known.push_back(&place->first);
  ++findings_;
  return {true, new_bucket, known.size() == 1};
}

bool Buckets::Has(uint64_t seed, const std::string& bucket) const {
  const auto known = by_seed_.find(seed);
  return known != by_seed_.end() &&
         std::ranges::any_of(known->second, [&](const auto* name) { return *name == bucket; });
}

bool Buckets::Admits(const std::string& bucket, float margin) const {
  const auto place = buckets_.find(bucket);
  const Bucket state = place == buckets_.end() ? Bucket() : place->second;
  const auto full = [](size_t count, size_t cap) { return cap > 0 && count >= cap; };
  if (!full(state.files, caps_.per_bucket) && !full(files_, caps_.total)) return true;
  const float best = state.files > 0 ? state.best : best_finite_;
  return std::isfinite(best) && margin >= 2 * best;
}

void Buckets::NoteFile(const std::string& bucket, float margin) {
  Bucket& state = buckets_[bucket];
  state = {state.files + 1, std::max(state.best, margin)};
  ++files_;
  if (std::isfinite(margin)) best_finite_ = std::max(best_finite_, margin);
}

std::vector<std::string_view> Buckets::Of(uint64_t seed) const {
  std::vector<std::string_view> names;
  if (const auto known = by_seed_.find(seed); known != by_seed_.end()) {
    for (const std::string* name : known->second) names.emplace_back(*name);
  }
  return names;
}

}  // namespace dxp::state
