// Strong neuron activation coverage: a neuron is above its range. Only that is reported, but the
// region above has several depths, so that pushing further stays rewarded.
#include <array>

#include "coverage/criterion.h"

namespace dxp::inline coverage {
namespace {

// How far above its range a neuron must be, in widths of the range.
constexpr std::array kDepths = {0.0F, 0.05F, 0.1F, 0.2F, 0.4F, 0.8F, 1.6F, 3.2F};

class Snac : public Criterion {
 public:
  explicit Snac(Profile profile) : profile_(std::move(profile)) {}

  int slots() const override { return kDepths.size(); }
  int reported_slots() const override { return 1; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    for (size_t neuron = 0; neuron < activations.values.size(); ++neuron) {
      const float high = profile_.high[neuron];
      if (!(activations.values[neuron] > high) || profile_.low[neuron] > high) continue;
      for (int slot = 0; slot < slots() && activations.values[neuron] > Bar(neuron, slot); ++slot) {
        features.push_back(offset + (neuron * slots()) + slot);
      }
    }
  }

  std::optional<float> Aim(int /*neuron*/, int /*slot*/) const override {
    return std::numeric_limits<float>::infinity();
  }

 private:
  // A neuron that never moved has no width of its own, so its depths are in plain units.
  float Bar(size_t neuron, int slot) const {
    const float width = profile_.high[neuron] - profile_.low[neuron];
    return profile_.high[neuron] + (kDepths[slot] * (width > 0 ? width : 1));
  }

  Profile profile_;
};

}  // namespace

std::unique_ptr<Criterion> MakeSnac(const Profile& profile, const CriterionOptions& /*options*/) {
  return std::make_unique<Snac>(profile);
}

}  // namespace dxp::inline coverage
