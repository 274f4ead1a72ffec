// Neuron boundary coverage: a neuron is below its range, or above it.

#include "coverage/criterion.h"

namespace dxp::inline coverage {
namespace {

class Nbc : public Criterion {
 public:
  explicit Nbc(Profile profile) : profile_(std::move(profile)) {}

  int slots() const override { return 2; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    for (size_t neuron = 0; neuron < activations.values.size(); ++neuron) {
      if (profile_.low[neuron] > profile_.high[neuron]) continue;
      if (activations.values[neuron] < profile_.low[neuron])
        features.push_back(offset + (2 * neuron));
      if (activations.values[neuron] > profile_.high[neuron])
        features.push_back(offset + (2 * neuron) + 1);
    }
  }

  std::optional<float> Aim(int /*neuron*/, int slot) const override {
    return slot == 0 ? -INFINITY : INFINITY;
  }

 private:
  Profile profile_;
};

}  // namespace

std::unique_ptr<Criterion> MakeNbc(const Profile& profile, const CriterionOptions& /*options*/) {
  return std::make_unique<Nbc>(profile);
}

}  // namespace dxp::inline coverage
