#pragma once

// Finds by intervention where a model departs from its twin.

#include "harnesses/harness.h"
#include "harnesses/models/compare/twins.h"

namespace dxp::analysis {

// What the experiments on one finding show.
struct Localization {
  size_t site = 0;  // The one that opens most of the gap.
  // Whether the site differs far more than it does on seeds, or than the other layers do.
  bool stands_out = false;
  Departure departure;
  std::optional<int> neuron;  // If it alone opens most of the site's part.
  bool by_loss = false;       // Whether the gap comes from `departure.lost`.
  float share = 0;            // The site's part of the gap.
  bool mends = false;         // Whether the finding goes with the reference's values there.
};

class ModelPair {
 public:
  // Null unless the models share their structure, and most layers compute much the same.
  static std::unique_ptr<ModelPair> Make(const Harness& harness, size_t reference, size_t suspect,
                                         std::span<const Values> seeds);

  size_t reference() const { return reference_; }
  size_t suspect() const { return suspect_; }
  const Twins& twins() const { return *twins_; }
  const std::vector<Site>& sites() const { return twins_->sites(); }

  // By how much a site differs on untouched seeds, relative to its values: the median.
  double ordinary(size_t site) const { return ordinary_[site]; }
  bool Differs(size_t site) const { return ordinary_[site] > kFloatNoise; }

  // Whether the oracle has a finding in these two models' scores.
  bool Disagree(const Values& reference, const Values& suspect, const Reference& seed) const;

  // Whether the suspect's runtime, which gave `scores`, differs from our graph of it by no more
  // than rounding makes that graph differ from the reference. Integer kernels round the other way
  // here and there.
  bool RuntimeOnlyRounds(const Values& input, const Matrix& scores) const;

  // Nothing if our graphs do not show most of the gap that the runtimes' `scores` do.
  std::optional<Localization> Locate(const Values& input, const Matrix& scores,
                                     const Reference& seed) const;

 private:
  static constexpr double kFloatNoise = 1e-4;

  ModelPair(const Harness& harness, size_t reference, size_t suspect, std::unique_ptr<Twins> twins)
      : harness_(harness), reference_(reference), suspect_(suspect), twins_(std::move(twins)) {}

  bool StandsOut(size_t site, const Departure& departure) const;

  const Harness& harness_;
  size_t reference_;
  size_t suspect_;
  std::unique_ptr<Twins> twins_;
  std::vector<double> ordinary_;
  float graph_noise_ = 0;  // The widest gap between the two graphs on the seeds.
  double usual_ = 0;       // What a layer without a fault differs by.
};

}  // namespace dxp::analysis
