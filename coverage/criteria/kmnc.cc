// k-multisection coverage: one of k equal sections of a neuron's range. The range's top falls in
// the last section, and so does the one value of a range whose low is its high.
#include <algorithm>

#include "coverage/criterion.h"

namespace dxp {
namespace {

class Kmnc : public Criterion {
 public:
  Kmnc(Profile profile, int k) : profile_(std::move(profile)), k_(k) {}

  int slots() const override { return k_; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    for (size_t neuron = 0; neuron < activations.values.size(); ++neuron) {
      const double value = activations.values[neuron];
      const double low = profile_.low[neuron];
      const double high = profile_.high[neuron];
      if (!(value >= low && value <= high)) continue;
      const int section = value == high ? k_ : static_cast<int>((value - low) * k_ / (high - low));
      features.push_back(offset + (neuron * k_) + std::min(section, k_ - 1));
    }
  }

  std::optional<float> Aim(int neuron, int slot) const override {
    if (profile_.low[neuron] >= profile_.high[neuron]) return std::nullopt;
    return std::lerp(profile_.low[neuron], profile_.high[neuron], (slot + 0.5F) / k_);
  }

 private:
  Profile profile_;
  int k_;
};

}  // namespace

std::unique_ptr<Criterion> MakeKmnc(const Profile& profile, const CriterionOptions& options) {
  return std::make_unique<Kmnc>(profile, options.kmnc_k);
}

}  // namespace dxp
