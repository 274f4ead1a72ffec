#pragma once

// Counts how often each model is wrong on a run's findings, by their seeds' true labels.

#include "fuzzer/labels/true_labels.h"
#include "fuzzer/triage/finding.h"

namespace dxp {

struct WrongTally {
  std::string model;
  std::string what;  // "new finding" or "differing seed"
  size_t wrong = 0;
  size_t total = 0;
};

class WrongCounts {
 public:
  // The labels must outlive it.
  WrongCounts(const TrueLabels& labels, const Harness& harness);

  // Counts a finding, and returns its true label.
  std::optional<int> Add(const Finding& finding);

  // One for each model on mutants, and then one for each on seeds.
  const std::vector<WrongTally>& tallies() const { return tallies_; }

 private:
  const TrueLabels& labels_;
  std::vector<WrongTally> tallies_;
};

}  // namespace dxp
