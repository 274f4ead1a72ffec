#include "harnesses/models/api/engine.h"

#include <cmath>
#include <numeric>

namespace dxp::inline model_api {

namespace {

Request PartOf(const Request& request, size_t first, size_t count) {
  Request part{.taps = request.taps};
  part.inputs.assign(&request.inputs[first], &request.inputs[first] + count);
  if (!request.objectives.empty())
    part.objectives.assign(&request.objectives[first], &request.objectives[first] + count);
  return part;
}

}  // namespace

void Append(const Response& part, Response& all) {
  for (Matrix Response::* field :
       {&Response::scores, &Response::neurons, &Response::scaled, &Response::drives,
        &Response::peaks, &Response::gradients, &Response::graph_scores}) {
    for (size_t row = 0; row < (part.*field).rows(); ++row) (all.*field).Append((part.*field)[row]);
  }
  std::ranges::copy(part.objectives, std::back_inserter(all.objectives));
}

Response RunInParts(const Request& request, std::atomic<size_t>& most,
                    const std::function<Response(const Request&)>& run) {
  Response all;
  for (size_t first = 0; first < request.inputs.size();) {
    const size_t count = std::min<size_t>(most, request.inputs.size() - first);
    try {
      if (count == request.inputs.size()) return run(request);
      Append(run(PartOf(request, first, count)), all);
      first += count;
    } catch (const std::bad_alloc&) {
      if (count == 1) throw;
      most = count / 2;
    }
  }
  return all;
}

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

}  // namespace dxp::inline model_api
