// A mutator chooses parents and gives each a search. Choosing happens in one thread, in a fixed
// order; the searches run on the workers, and touch nothing but their lineage and the neuron
// profile.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "corpus/corpus.h"
#include "coverage/feature_map.h"
#include "mutators/core/lineage.h"
#include "mutators/core/neuron_profile.h"

namespace dxp::inline mutator_core {

// The settings of the published methods. Those left out have each paper's value.

struct Tuning {
  std::optional<double> lambda1;
  std::optional<double> lambda2;
  std::optional<double> step;
  int steps = 0;
  size_t cycles = 0;
  int maxplore_k = 6;
  std::string target_model;
  std::string target_layer;
  std::vector<std::string> mutators;  // Those of the strategy that take part; empty for all.
};

// What searches have been spent on. It outlasts a run, so that a resume goes on where that stopped.

// The searches so far on one subject, such as a seed or a neuron.
struct Tries {
  int count = 0;
  int signs = 0;          // Of a fault.
  float best = INFINITY;  // What the best of them came to; less is better.
};

// By a number that names the subject in every run, such as a seed's hash.
using Ledger = std::unordered_map<uint64_t, Tries>;

// Each mutator keeps ledgers under names of its own.
using Effort = std::map<std::string, Ledger>;

// A place in a twin at which to provoke a fault.
struct LayerTarget {
  int model = 0;
  Climb climb;
  std::vector<size_t>
      seeds;  // Of the corpus; those that go furthest in the climb's way come first.
};

// The campaign as it stands. It outlives the mutators.
struct SearchContext {
  const Harness& harness;
  const Corpus& corpus;
  const NeuronProfile& neuron_profile;
  const FeatureMap& features;
  const Bitmap& seen;
  Effort& effort;  // For the choosing thread only.
  const Tuning& tuning;
  bool by_neighbours;  // Whether -coverage has ann.
  std::span<const LayerTarget> layer_targets;

  int models() const { return static_cast<int>(harness.models.size()); }
  const ModelInfo& info(int model) const { return harness.models[model]->info(); }

  std::vector<int> WhiteBoxes() const {
    std::vector<int> found;
    for (int model = 0; model < models(); ++model) {
      if (info(model).white_box()) found.push_back(model);
    }
    return found;
  }
  const Constraint* AnyConstraint(Rng& rng) const {
    return harness.constraints[rng.Below(harness.constraints.size())].get();
  }
};

// How a search ended.
struct Result {
  bool found = false;
  float lead = INFINITY;    // The least lead of the seed's label that it saw.
  float value = -INFINITY;  // The best value of its own objective, if it has one.
  bool strayed = false;     // The models' scores lay much further apart than on any seed.
};

struct Job {
  Parent parent;
  const Constraint* constraint = nullptr;  // Applies if the parent is a root.
  std::function<Task<Result>(Lineage&)> search;
  std::function<void(const Result&)> learn;  // Optional; called in the choosing thread.
  bool seeks_coverage = true;  // If not, a model whose neurons would cost another pass adds none.
  bool checks_layers = false;  // Whether all that it judges goes to the layer checks, new or not.
};

class Mutator {
 public:
  virtual ~Mutator() = default;

  // Mutators of one name are reported together.
  virtual std::string name() const = 0;

  // About how many passes through a model a search takes, until the campaign knows better.
  virtual double usual_cost() const { return 20; }

  // The share of its searches that split a seed, likewise.
  virtual double promise() const { return 0.2; }

  // Whether its next search comes before all others, whatever it has earned. Plan must then give
  // one.
  virtual bool is_urgent() const { return false; }

  // Whether it takes over the effort of the others where their gradients are zero.
  virtual bool is_fallback() const { return false; }

  // For searches that do long work of their own, during which the run cannot stop.
  virtual size_t most_at_once() const { return SIZE_MAX; }

  // Nothing if there is no work for it at present.
  virtual std::optional<Job> Plan(Rng& rng) = 0;

  // What the user should know at the end, a line each.
  virtual std::vector<std::string> Notes() const { return {}; }
};

using Mutators = std::vector<std::unique_ptr<Mutator>>;

}  // namespace dxp::inline mutator_core
