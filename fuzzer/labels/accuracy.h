// Under wrong preprocessing the models answer nonsense, often the same nonsense, and a campaign
// says nothing about them. Known labels show that: the reference does no better than chance.
#pragma once

#include "fuzzer/labels/true_labels.h"
#include "fuzzer/search/campaign.h"

namespace dxp {

struct Answered {
  int truth = 0;
  int answer = 0;
};

// Whether the answers are no better than guesses, and enough to rule out a useful model. They never
// are for few seeds, or for seeds that are nearly all of one class.
bool AtChance(const std::vector<Answered>& seeds);

// Throws an InputError with the likely cause if the reference is at chance on the seeds that the
// campaign has taken in. The other models are not judged: where they are wrong, that is a finding.
void CheckAccuracy(const Campaign& campaign, const TrueLabels& labels);

}  // namespace dxp
