// Lays the features of every model and criterion out in one bitmap. It holds no coverage itself,
// so workers share it while each marks a bitmap of its own.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coverage/criterion.h"

namespace dxp::inline coverage {

struct Tally {
  size_t covered = 0;
  size_t total = 0;
};

// What would reach a feature.
struct Goal {
  int model = 0;
  int neuron = 0;
  float value = 0;
};

class FeatureMap {
 public:
  // The features of one criterion on one model.
  struct Section {
    int model;
    std::string name;
    std::unique_ptr<Criterion> criterion;
    Feature offset;
    int neurons;

    // The reported figure for `count` neurons from `first` on.
    Tally Count(const Bitmap& seen, int first, int count) const;
    Tally Count(const Bitmap& seen) const { return Count(seen, 0, neurons); }
  };

  // One profile for each model; a black box has an empty one. Throws std::invalid_argument for an
  // unknown criterion or too many features.
  FeatureMap(const std::vector<Profile>& profiles, const std::vector<std::string>& criteria,
             const CriterionOptions& options);

  size_t size() const { return size_; }
  const std::vector<Section>& sections() const { return sections_; }

  // Appends the features that one model's neurons reach.
  void Collect(int model, const Activations& activations, std::vector<Feature>& features) const;

  // The reported figures of all sections, summed.
  size_t Covered(const Bitmap& seen) const;

  std::optional<Goal> GoalOf(Feature feature) const;

 private:
  std::vector<Section> sections_;
  size_t size_ = 0;
};

}  // namespace dxp::inline coverage
