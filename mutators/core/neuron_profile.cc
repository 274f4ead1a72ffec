#include "mutators/core/neuron_profile.h"

#include <algorithm>

#include "harnesses/oracles/oracle.h"

namespace dxp::inline mutator_core {

void Leaders::Offer(float value, size_t seed) {
  if (!(value > best.back().value)) return;
  auto* place = std::ranges::upper_bound(best, value, std::greater(), &Leader::value);
  std::shift_right(place, best.end(), 1);
  *place = {value, static_cast<uint32_t>(seed)};
}

NeuronProfile::NeuronProfile(const std::vector<int>& neurons_by_model)
    : models_(std::ssize(neurons_by_model)), gaps_(models_ * models_), graph_errors_(models_) {
  for (const int neurons : neurons_by_model) leaders_.emplace_back(neurons);
}

void NeuronProfile::Add(int label, const std::vector<Response>& responses, size_t row,
                        bool searched) {
  const size_t seed = seeds_++;
  constexpr size_t kMostScores = 8;
  // Scores that vary in number are not kept either.
  for (const Response& response : responses) {
    const size_t count = response.scores.columns;
    keeps_scores_ &= count <= kMostScores &&
                     count == (seed == 0 ? responses[0].scores.columns : scores_.columns);
  }
  if (!keeps_scores_) scores_ = {};
  for (const Response& response : responses) {
    if (!keeps_scores_) break;
    scores_.columns = response.scores.columns;
    std::ranges::copy(response.scores[row], std::back_inserter(scores_.data));
  }
  for (const Response& response : responses) leads_.push_back(LeadOf(response.scores[row], label));
  for (int model = 0; model < models_; ++model) {
    for (int other = 0; other < models_; ++other) {
      Gap& gap = gaps_[(model * models_) + other];
      const float size = std::abs(lead(seed, model) - lead(seed, other));
      if (std::isfinite(size)) gap = {gap.sum + size, std::max(gap.largest, size)};
    }
    const Response& response = responses[model];
    if (response.graph_scores.rows() > 0) {
      graph_errors_[model] +=
          std::abs(LeadOf(response.graph_scores[row], label) - lead(seed, model));
    }
    if (!searched) continue;
    for (size_t neuron = 0; neuron < leaders_[model].size(); ++neuron) {
      auto& [up, down, peak] = leaders_[model][neuron];
      up.Offer(response.drives[row][neuron], seed);
      down.Offer(-response.drives[row][neuron], seed);
      peak.Offer(response.peaks[row][neuron], seed);
    }
  }
}

bool NeuronProfile::GraphIsFaithful(int model) const {
  return graph_errors_[model] / seeds_ < 0.2 * TwinGap(model);
}

Matrix NeuronProfile::scores(size_t seed) const {
  Matrix all(models_, scores_.columns);
  if (scores_.columns > 0)
    std::copy_n(scores_[seed * models_].data(), all.data.size(), all.data.begin());
  return all;
}

float NeuronProfile::WidestMeanGap(int model) const {
  double most = 0;
  for (int other = 0; other < models_; ++other)
    most = std::max(most, gaps_[(model * models_) + other].sum / seeds_);
  return most;
}

float NeuronProfile::TwinGap(int model) const {
  double least = INFINITY;
  for (int other = 0; other < models_; ++other) {
    if (other != model) least = std::min(least, gaps_[(model * models_) + other].sum / seeds_);
  }
  return least;
}

}  // namespace dxp::inline mutator_core
