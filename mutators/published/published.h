#pragma once

// Methods from the literature, each as a mutator in the common loop. docs/campaigns.md says where
// they depart from their papers. A check throws an InputError that continues "-strategy=NAME ".

#include "mutators/core/mutator.h"

namespace dxp::inline published {

void AddDeepXplore(const SearchContext& context, Mutators& mutators);
void AddOneMaXplore(const SearchContext& context, Mutators& mutators);
void AddTopkMaXplore(const SearchContext& context, Mutators& mutators);
void AddMultiTopkMaXplore(const SearchContext& context, Mutators& mutators);
void AddTensorFuzz(const SearchContext& context, Mutators& mutators);
void AddConcolic(const SearchContext& context, Mutators& mutators);
void AddTreeSearch(const SearchContext& context, Mutators& mutators);

void CheckDeepXplore(const Tuning& tuning, const Harness& harness);
void CheckMaXplore(const Tuning& tuning, const Harness& harness);
void CheckConcolic(const Tuning& tuning, const Harness& harness);

// The models with gradients, or the one that -target_model names. Throws if that leaves none.
std::vector<int> TargetModels(const Tuning& tuning, const Harness& harness);

// What an amount of 1 in the input's own units is in the parameters of a lineage's region. For a
// table, whose columns have units of their own, the amount is in standard deviations.
float UnitOf(const Lineage& lineage);

// A mutator that is one function, from the number of its jobs so far to the next.
class PlainMutator : public Mutator {
 public:
  using Planner = std::function<Job(size_t turn, Rng& rng)>;
  PlainMutator(const SearchContext& context, std::string name, Planner plan)
      : name_(std::move(name)),
        plan_(std::move(plan)),
        turns_(context.tuning.cycles * context.corpus.Searched().size()) {}

  std::string name() const override { return name_; }
  std::optional<Job> Plan(Rng& rng) override {
    if (turns_ > 0 && turn_ == turns_) return std::nullopt;
    return plan_(turn_++, rng);
  }

 private:
  std::string name_;
  Planner plan_;
  size_t turns_;  // 0 for no end.
  size_t turn_ = 0;
};

// Gives the seeds their turns in order, those that earlier runs searched least first.
std::function<Parent(size_t turn)> SeedCycle(const SearchContext& context);

}  // namespace dxp::inline published
