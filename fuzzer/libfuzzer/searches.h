// dxp-fuzz's searches, turned inside out for libFuzzer. Their gradient steps run here, in batches.
// What a search wants judged becomes libFuzzer's next mutant, and the search goes on once
// LLVMFuzzerTestOneInput has the answer.
#pragma once

#include <list>

#include "fuzzer/engine/campaign.h"
#include "fuzzer/engine/search_pool.h"

namespace dxp::libfuzzer {

// What came of running one input.
struct Outcome {
  Answer answer;
  Buckets::Novelty novelty;
  bool discovery = false;  // Whether it reached a new feature.
};

class Searches {
 public:
  // Gives the unit that libFuzzer has chosen, if a search can start from it.
  using Offer = std::function<std::optional<Parent>()>;

  // The campaign must have a seed.
  explicit Searches(Campaign& campaign);

  // The next input to judge. Nothing if all searches are still taking steps, since libFuzzer looks
  // at its limits only between inputs.
  std::optional<Input> Next(const Offer& offer, Rng& rng);

  // Answers for the input that Next gave last. Without this call its search is dropped.
  void Tell(Outcome outcome);

 private:
  struct Search {
    PlannedJob planned;
    Lineage lineage;
    std::optional<Task<Result>> task;
  };

  void Reap();
  void Fill(const Offer& offer, Rng& rng);
  void Step();

  Campaign& campaign_;
  Costs costs_;
  std::list<Search> searches_;  // The one that is being judged comes last.
  bool judging_ = false;
  size_t ended_ = 0;
};

}  // namespace dxp::libfuzzer
