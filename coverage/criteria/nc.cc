// Neuron coverage: a neuron's scaled value is strictly above a threshold.
#include "coverage/criterion.h"

namespace dxp::inline coverage {
namespace {

class Nc : public Criterion {
 public:
  explicit Nc(float threshold) : threshold_(threshold) {}

  int slots() const override { return 1; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    // A branch here could not be predicted.
    size_t count = features.size();
    features.resize(count + activations.scaled.size());
    for (size_t neuron = 0; neuron < activations.scaled.size(); ++neuron) {
      features[count] = offset + neuron;
      count += activations.scaled[neuron] > threshold_ ? 1 : 0;
    }
    features.resize(count);
  }

  std::optional<float> Aim(int /*neuron*/, int /*slot*/) const override {
    return std::numeric_limits<float>::infinity();
  }

 private:
  float threshold_;
};

}  // namespace

std::unique_ptr<Criterion> MakeNc(const Profile& /*profile*/, const CriterionOptions& options) {
  return std::make_unique<Nc>(options.nc_threshold);
}

}  // namespace dxp::inline coverage
