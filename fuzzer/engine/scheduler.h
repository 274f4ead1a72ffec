#pragma once

// Shares the effort among mutators by what each has lately earned for its cost. Cost is counted in
// passes through a model, not in seconds, so that a run repeats.

#include "mutators/core/mutator.h"

namespace dxp::engine {

// What a mutator has spent and brought in.
struct MutatorStats {
  double cost = 0;
  size_t runs = 0;
  size_t searches = 0;
  size_t seeds = 0;  // That it was the first to split.
  size_t buckets = 0;
  size_t findings = 0;
  size_t discoveries = 0;  // Inputs with new coverage.
  size_t gradients = 0;    // Of scores.
  size_t zero_gradients = 0;

  MutatorStats& operator+=(const MutatorStats& more);
};

struct PlannedJob {
  size_t mutator = 0;
  Job job;
};

class Scheduler {
 public:
  explicit Scheduler(Mutators mutators);

  size_t size() const { return arms_.size(); }

  // Up to `count` jobs; fewer if the mutators have no more at present.
  std::vector<PlannedJob> Plan(size_t count, Rng& rng);

  void Credit(size_t mutator, const MutatorStats& stats);

  // The whole run's, by the mutators' names.
  std::vector<std::pair<std::string, MutatorStats>> Totals() const;
  std::vector<std::string> Notes() const;

 private:
  struct Arm {
    std::unique_ptr<Mutator> mutator;
    MutatorStats total;
    // These fade as more is spent.
    double cost = 0;
    double reward = 0;
    double searches = 0;
  };

  // How often each mutator should get the next job.
  std::vector<double> Weights(const std::vector<bool>& idle) const;

  // The chance that the next job goes to the fallback, whatever it has earned.
  double FallbackChance(const Arm& fallback) const;

  std::vector<Arm> arms_;
};

}  // namespace dxp::engine
