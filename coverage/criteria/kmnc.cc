// k-multisection coverage: one of k equal sections of a neuron's range. The range's top falls in
// the last section, and so does the one value of a range whose low is its high.
#include <algorithm>

#include "coverage/criterion.h"

namespace dxp::inline coverage {
namespace {

class Kmnc : public Criterion {
 public:
  Kmnc(Profile profile, int k) : profile_(std::move(profile)), k_(k) {}

  int slots() const override { return k_; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    // The first loop has no branch, so that it uses vectors.
    constexpr Feature kOutside = -1;
    const size_t first = features.size();
    const int k = k_;
    const int neurons = std::ssize(activations.values);
    features.resize(first + neurons);
    for (int neuron = 0; neuron < neurons; ++neuron) {
      const double value = activations.values[neuron];
      const double low = profile_.low[neuron];
      const double high = profile_.high[neuron];
      // The order of the operands makes the last section of 0 / 0.
      const double section = std::max(0.0, std::min(k - 1.0, (value - low) * k / (high - low)));
      const Feature feature = offset + (neuron * k) + static_cast<int>(section);
      features[first + neuron] = value >= low && value <= high ? feature : kOutside;
    }
    features.erase(std::remove(features.begin() + first, features.end(), kOutside), features.end());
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

}  // namespace dxp::inline coverage
