// The fuzz target, as libFuzzer's callbacks see it: units in, units out.
#pragma once

#include "fuzzer/libfuzzer/judge.h"

namespace dxp::libfuzzer {

class Target {
 public:
  explicit Target(Session& session);

  // Whether the unit is an input that may join the corpus.
  bool Execute(std::string_view unit);

  // Each gives a unit that lasts until the next call, or an empty one if it has none to offer.
  std::string_view Mutate(std::string_view unit, Rng rng);
  std::string_view CrossOver(std::string_view unit, std::string_view other, Rng rng);

 private:
  struct Mutant {
    Input input;
    std::string unit;
    bool searched = false;  // Whether a search waits for its outcome.
  };

  std::optional<Input> ReadWithinBudget(std::string_view unit) const;
  std::optional<Input> NextOfSearches(std::string_view unit, Rng& rng);
  std::optional<Parent> ParentOf(std::string_view unit) const;
  std::string_view Propose(Input input, bool searched);

  Session& session_;
  Judge judge_;
  std::optional<engine::SearchPool> searches_;
  std::optional<Mutant> mutant_;  // The last one made, until it has run.
};

}  // namespace dxp::libfuzzer
