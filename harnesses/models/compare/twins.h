// Two models that share their structure, aligned so that the reference's inner values can be put
// into the suspect. All runs here are on our own graphs, since a runtime that is asked for inner
// values fuses and rounds differently.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "harnesses/models/api/model.h"

namespace dxp::inline compare {

// A place at which both models hold the same quantity: the input, a layer, or a join of branches.
struct Site {
  std::string layer;            // As the suspect names it.
  std::string reference_layer;  // As the reference does.
  std::string reference_node;   // The layer's first node in the reference's file.
  bool weighted = false;
  std::vector<std::string> extra_nodes;  // Behind the suspect's activation; the reference has none.
  int extra_neurons = 0;                 // How many more the suspect has; negative for fewer.
};

// How the suspect's values at a site differ when all that comes before is the reference's.
struct Departure {
  double relative = 0;     // The length of the difference over that of the values.
  int neuron = 0;          // The suspect's that differs most.
  double share = 0;        // Its share of the squared difference.
  float expected = 0;      // The reference's value where that neuron differs most,
  float actual = 0;        // and the suspect's.
  bool unmatched = false;  // Whether the reference lacks that neuron.
  bool clipped = false;    // Whether `expected` lies beyond the suspect's quantised range.
  std::vector<int> lost;   // Active neurons of the reference that the suspect lacks.
};

// Experiments on one input. Each returns scores. For one thread; a failing node throws.
class Intervention {
 public:
  virtual ~Intervention() = default;

  virtual const Values& reference_scores() const = 0;

  // One for each site.
  virtual std::vector<Departure> Departures() const = 0;

  // The suspect with the reference's values at the first `count` sites, and at `neuron` of the
  // next.
  virtual Values Patched(size_t count, std::optional<int> neuron = {}) const = 0;

  // The reference with these neurons of a site silenced.
  virtual Values Silenced(size_t site, const std::vector<int>& neurons) const = 0;

  // The suspect with these sites computed as the reference does. As under a quantiser, a value is
  // still rounded unless the layers on both sides of it are among them.
  virtual Values InFloat(const std::set<size_t>& sites) const = 0;
};

// Immutable, so it may be used from several threads.
class Twins {
 public:
  virtual ~Twins() = default;

  // Each comes after those that feed it.
  virtual const std::vector<Site>& sites() const = 0;

  // The intervention refers to this object and to the input.
  virtual std::unique_ptr<Intervention> Try(std::span<const float> input) const = 0;
};

// Null if one is a black box, or if fewer than half of the layers with weights have a counterpart.
std::unique_ptr<Twins> AlignTwins(const Model& reference, const Model& suspect,
                                  std::span<const Values> seeds);

// Whether a model rounds its inner values, as int8 and fp16 models do.
bool Rounds(const Model& model);

struct Place {
  std::string layer;  // Empty if it is not known.
  std::optional<int> neuron;
};

// The layer in which an output's NaN or Inf arises, and the neuron if it is only one.
Place LocateNonFinite(const Model& model, std::span<const float> input);

}  // namespace dxp::inline compare
