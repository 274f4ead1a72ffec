// Top-k neuron coverage: a neuron is among the k largest of its layer. Of equals, the first count.

#include "coverage/criterion.h"

namespace dxp::inline coverage {
namespace {

class Tknc : public Criterion {
 public:
  Tknc(std::vector<int> layers, int k) : layers_(std::move(layers)), k_(k) {}

  int slots() const override { return 1; }

  void Collect(const Activations& activations, Feature offset,
               std::vector<Feature>& features) const override {
    std::vector<std::pair<float, int>> ranked;
    int neuron = 0;
    for (const int size : layers_) {
      ranked.clear();
      for (const int end = neuron + size; neuron < end; ++neuron) {
        if (!std::isnan(activations.values[neuron]))
          ranked.emplace_back(-activations.values[neuron], neuron);
      }
      const auto end = ranked.begin() + std::min<size_t>(k_, ranked.size());
      std::ranges::nth_element(ranked, end);
      for (auto one = ranked.begin(); one != end; ++one) features.push_back(offset + one->second);
    }
  }

  std::optional<float> Aim(int /*neuron*/, int /*slot*/) const override { return INFINITY; }

 private:
  std::vector<int> layers_;
  int k_;
};

}  // namespace

std::unique_ptr<Criterion> MakeTknc(const Profile& profile, const CriterionOptions& options) {
  return std::make_unique<Tknc>(profile.layers, options.tknc_k);
}

}  // namespace dxp::inline coverage
