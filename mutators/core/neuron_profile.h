// What the untouched seeds show about the models: where to start, and what is ordinary.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "harnesses/models/api/model.h"

namespace dxp::inline mutator_core {

// The ways in which a neuron is pushed.
enum class Push { kUp, kDown, kPeak };
inline constexpr std::array kPushes = {Push::kUp, Push::kDown, Push::kPeak};

// The seeds that go furthest in one push of one neuron, best first.
struct Leaders {
  struct Leader {
    float value = -INFINITY;  // Negated for Push::kDown.
    uint32_t seed = 0;
  };

  std::array<Leader, 6> best;

  void Offer(float value, size_t seed);
};

// How far two models' leads lie apart on the seeds.
struct Gap {
  double sum = 0;
  float largest = 0;
};

class NeuronProfile {
 public:
  explicit NeuronProfile(const std::vector<int>& neurons_by_model);

  // Takes in the next seed of the corpus, from one row of each model's detailed response. One that
  // another process searches does not become a leader.
  void Add(int label, const std::vector<Response>& responses, size_t row, bool searched = true);

  float lead(size_t seed, int model) const { return leads_[(seed * models_) + model]; }

  // All models' scores on a seed, if they are few enough to keep; else empty.
  Matrix scores(size_t seed) const;

  const Leaders& leaders(int model, int neuron, Push push) const {
    return leaders_[model][neuron][static_cast<size_t>(push)];
  }

  float LargestGap(int first, int second) const {
    return gaps_[(first * models_) + second].largest;
  }

  // The mean gap to the model that is most like this one.
  float TwinGap(int model) const;

  // That to the model that is least like it.
  float WidestMeanGap(int model) const;

  // Whether our graph is so much nearer to the model's runtime than any other model is, that a
  // search loses nothing by asking the graph. For int8 models that depends on the processor.
  bool GraphIsFaithful(int model) const;

 private:
  int models_;
  size_t seeds_ = 0;
  std::vector<float> leads_;
  Matrix scores_;  // A row for each seed and model.
  bool keeps_scores_ = true;
  std::vector<std::vector<std::array<Leaders, kPushes.size()>>> leaders_;
  std::vector<Gap> gaps_;
  std::vector<double> graph_errors_;  // Sums of the gaps between each graph and its runtime.
};

}  // namespace dxp::inline mutator_core
