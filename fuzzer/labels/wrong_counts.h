#pragma once

// Counts how often each model is wrong on a run's findings, by their seeds' true labels.

#include "fuzzer/labels/true_labels.h"
#include "fuzzer/triage/finding.h"

namespace dxp {

class WrongCounts {
 public:
  // Both must outlive it.
  WrongCounts(const TrueLabels& labels, const Harness& harness)
      : labels_(labels), harness_(harness) {}

  // Counts a finding, and returns its true label.
  std::optional<int> Add(const Finding& finding);

  // Prints rows of the summary, if any finding had a true label.
  void Print() const;

 private:
  struct Tally {
    size_t findings = 0;
    std::map<size_t, size_t> wrong;  // By model.
  };

  void PrintRows(const Tally& tally, const std::string& what) const;

  const TrueLabels& labels_;
  const Harness& harness_;
  Tally mutants_;
  Tally untouched_;
  std::map<uint64_t, bool>
      right_;  // Of each split seed: whether the models' label is the true one.
};

}  // namespace dxp
