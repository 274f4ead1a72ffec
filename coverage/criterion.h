// A criterion turns one model's neuron values into features. Each neuron has the same number of
// slots, and feature `neuron * slots + slot` belongs to it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coverage/bitmap.h"
#include "coverage/profile.h"

namespace dxp::inline coverage {

// One model's neurons on one input. NaN reaches no feature.
struct Activations {
  std::span<const float> values;
  std::span<const float> scaled;  // With each layer scaled to 0..1.
};

struct CriterionOptions {
  float nc_threshold = 0.5F;
  int kmnc_k = 100;
  int tknc_k = 3;
};

// Immutable, so it may be used from several threads.
class Criterion {
 public:
  virtual ~Criterion() = default;

  virtual int slots() const = 0;

  // How many of a neuron's first slots the reported figure counts. The others only guide.
  virtual int reported_slots() const { return slots(); }

  // Appends the features that an input reaches, each plus `offset`.
  virtual void Collect(const Activations& activations, Feature offset,
                       std::vector<Feature>& features) const = 0;

  // A value of the neuron that reaches the slot: infinity for "as high as it goes", and nothing
  // if none does.
  virtual std::optional<float> Aim(int neuron, int slot) const = 0;
};

struct CriterionType {
  const char* name;
  std::unique_ptr<Criterion> (*make)(const Profile& profile, const CriterionOptions& options);
};

std::span<const CriterionType> CriterionTypes();

std::unique_ptr<Criterion> MakeNc(const Profile& profile, const CriterionOptions& options);
std::unique_ptr<Criterion> MakeKmnc(const Profile& profile, const CriterionOptions& options);
std::unique_ptr<Criterion> MakeNbc(const Profile& profile, const CriterionOptions& options);
std::unique_ptr<Criterion> MakeTknc(const Profile& profile, const CriterionOptions& options);
std::unique_ptr<Criterion> MakeSnac(const Profile& profile, const CriterionOptions& options);

}  // namespace dxp::inline coverage
