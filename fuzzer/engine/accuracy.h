// Under wrong preprocessing the models answer nonsense, often the same nonsense, and a campaign
// says nothing about them. Known labels show that: the reference does no better than chance.
#pragma once

#include "fuzzer/engine/run_campaign.h"

namespace dxp::engine {

struct Answered {
  int truth = 0;
  int answer = 0;
};

// Whether the answers are no better than guesses, and enough to rule out a useful model. They never
// are for few seeds, or for seeds that are nearly all of one class.
bool AtChance(const std::vector<Answered>& seeds);

using TrueLabel = std::function<std::optional<int>(const Root&)>;

// Throws an InputError with the likely cause if the reference is at chance. `answers` has its label
// for each seed. The other models are not judged: where they are wrong, that is a finding.
void CheckAccuracy(const Harness& harness, const std::vector<std::pair<RootRef, int>>& answers,
                   const TrueLabel& true_label);

// Counts how often each model misses the true label on a run's findings.
class WrongCounts {
 public:
  WrongCounts(TrueLabel true_label, const Harness& harness);

  // Counts a finding, and returns its true label.
  std::optional<int> Add(const Finding& finding);

  // One for each model on mutants, and then one for each on seeds.
  const std::vector<WrongTally>& tallies() const { return tallies_; }

 private:
  TrueLabel true_label_;
  std::vector<WrongTally> tallies_;
};

}  // namespace dxp::engine
