#include "coverage/feature_map.h"

#include <algorithm>
#include <stdexcept>

namespace dxp::inline coverage {

FeatureMap::FeatureMap(const std::vector<Profile>& profiles,
                       const std::vector<std::string>& criteria, const CriterionOptions& options) {
  constexpr size_t kMaxFeatures = size_t{1} << 30;
  for (int model = 0; model < std::ssize(profiles); ++model) {
    const auto neurons = static_cast<int>(profiles[model].low.size());
    if (neurons == 0) continue;
    for (const std::string& name : criteria) {
      const auto type = std::ranges::find(CriterionTypes(), name, &CriterionType::name);
      if (type == CriterionTypes().end()) throw std::invalid_argument("no criterion " + name);
      sections_.push_back({model, name, type->make(profiles[model], options),
                           static_cast<Feature>(size_), neurons});
      size_ += static_cast<size_t>(neurons) * sections_.back().criterion->slots();
      if (size_ > kMaxFeatures) {
        throw std::invalid_argument("the criteria have over 2^30 features. Lower -kmnc_k.");
      }
    }
  }
}

void FeatureMap::Collect(int model, const Activations& activations,
                         std::vector<Feature>& features) const {
  for (const Section& section : sections_) {
    if (section.model == model) section.criterion->Collect(activations, section.offset, features);
  }
}

size_t FeatureMap::Covered(const Bitmap& seen) const {
  size_t covered = 0;
  for (const Section& section : sections_) covered += section.Count(seen).covered;
  return covered;
}

std::optional<Goal> FeatureMap::GoalOf(Feature feature) const {
  const Section& section =
      *std::prev(std::ranges::upper_bound(sections_, feature, {}, &Section::offset));
  const auto [neuron, slot] =
      std::div(static_cast<int>(feature - section.offset), section.criterion->slots());
  const std::optional<float> value = section.criterion->Aim(neuron, slot);
  if (!value) return std::nullopt;
  return Goal{section.model, neuron, *value};
}

Tally FeatureMap::Section::Count(const Bitmap& seen, int first, int count) const {
  const int slots = criterion->slots();
  const int reported = criterion->reported_slots();
  Tally tally{.total = static_cast<size_t>(count) * reported};
  for (int neuron = first; neuron < first + count; ++neuron) {
    for (int slot = 0; slot < reported; ++slot) {
      tally.covered += seen.Has(offset + (neuron * slots) + slot) ? 1 : 0;
    }
  }
  return tally;
}

}  // namespace dxp::inline coverage
