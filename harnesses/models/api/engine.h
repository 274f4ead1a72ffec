#pragma once

#include <atomic>
#include <functional>

#include "harnesses/models/api/model.h"

namespace dxp::inline model_api {

// Computes scores, neurons and gradients of a white-box model. Thread-safe.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual Response Run(const Request& request) const = 0;
};

// Runs a request in parts of at most `most` rows. If memory runs out, that is halved for good, and
// the part is run again.
Response RunInParts(const Request& request, std::atomic<size_t>& most,
                    const std::function<Response(const Request&)>& run);

// Adds the rows of `part`.
void Append(const Response& part, Response& all);

// The class that a kLead objective is measured against on these scores.
inline int RivalOf(const Objective& objective, std::span<const float> scores) {
  if (objective.rival >= 0) return objective.rival;
  int best = objective.index == 0 ? 1 : 0;
  for (int i = 0; i < std::ssize(scores); ++i) {
    if (i != objective.index && scores[i] > scores[best]) best = i;
  }
  return best;
}

// For one term of an objective, on the values that it is taken from: adds its slope by each value
// to `slopes`, and returns its own. They are the scores, a figure for each neuron of the layer, or
// for kPosition and kLargest all positions of the layer.
float Weigh(const Objective& term, const Layer* layer, std::span<const float> values,
            std::span<float> slopes);

}  // namespace dxp::inline model_api
