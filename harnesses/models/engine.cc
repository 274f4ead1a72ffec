#include "harnesses/models/engine.h"

#include <cmath>
#include <numeric>

namespace dxp {

float Weigh(const Objective& term, const Layer* layer, std::span<const float> values,
            std::span<float> slopes) {
  using Kind = Objective::Kind;
  float sum = 0;
  const auto add = [&](size_t place, float weight) {
    slopes[place] += term.weight * weight;
    sum += term.weight * weight * values[place];
  };
  if (term.kind == Kind::kLead) {
    add(term.index, 1);
    add(RivalOf(term, values), -1);
  } else if (term.kind == Kind::kWeighted) {
    for (size_t i = 0; i < term.weights.size(); ++i) add(i, term.weights[i]);
  } else if (term.kind == Kind::kProbability) {
    const float most = std::ranges::max(values);
    // The others are summed apart, since 1 less a probability near 1 has no digits left.
    float others = 0;
    for (size_t i = 0; i < values.size(); ++i)
      others += i == term.index ? 0 : std::exp(values[i] - most);
    const float total = others + std::exp(values[term.index] - most);
    const float own = std::exp(values[term.index] - most) / total;
    for (size_t i = 0; i < values.size(); ++i)
      add(i, own * (i == term.index ? others : -std::exp(values[i] - most)) / total);
    return term.weight * own;
  } else if (term.kind == Kind::kLargest) {
    std::vector<int> places(values.size());
    std::iota(places.begin(), places.end(), 0);
    const auto end = places.begin() + std::min<size_t>(term.detail, places.size());
    std::ranges::partial_sort(places, end, std::greater(),
                              [&](int i) { return std::isnan(values[i]) ? -INFINITY : values[i]; });
    for (auto place = places.begin(); place != end; ++place) add(*place, 1);
  } else {
    const int neuron = term.index - layer->first;
    add(term.kind == Kind::kPosition ? (neuron * layer->positions) + term.detail : neuron, 1);
  }
  return sum;
}

}  // namespace dxp
