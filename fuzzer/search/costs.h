#pragma once

// The cheapest way to answer each question of a search, and its rough price. Prices are worked out
// from the models, never timed, so that a run repeats.

#include "mutators/core/mutator.h"

namespace dxp {

// In units in which judging an input costs as much as there are models.
struct Costs {
  struct Way {
    double cost = 0;
    bool graph_will_do = false;
  };
  std::vector<Way> score;  // By model.
  std::vector<Way> slope;
  double judge = 0;
};

Costs EstimateCosts(const Scene& scene);

}  // namespace dxp
