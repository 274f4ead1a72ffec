// A pool of searches that one worker advances in batches. Both programs drive their searches
// through it. While it runs it reads nothing that changes and writes nothing that is shared, so its
// results do not depend on timing.
#pragma once

#include <list>

#include "fuzzer/engine/runner.h"
#include "fuzzer/engine/scheduler.h"

namespace dxp::engine {

// The cheapest way to answer each question of a search, and its rough price. Prices are worked out
// from the models, never timed, so that a run repeats.

// In units in which judging an input costs as much as there are models.
struct Costs {
  struct Way {
    double cost = 0;
    bool graph_will_do = false;
  };
  std::vector<Way> score;  // By model.
  std::vector<Way> slope;
  std::vector<double> climb;
  double judge = 0;
};

Costs EstimateCosts(const SearchContext& context);

// What a pool has to report, for the campaign to take in order.
struct BatchResult {
  struct Source {
    size_t mutator = 0;
    size_t seed = 0;
  };
  struct Ended : Source {
    Result result;
    std::function<void(const Result&)> learn;
  };
  struct Discovery : Source {
    InputPtr input;
    std::vector<Feature> features;  // Those that were new to the pool.
    Matrix scores;                  // For -coverage=ann.
  };
  struct Hit : Source {
    Finding finding;
  };

  std::vector<MutatorStats> spent;  // By mutator.
  std::vector<Ended> ended;
  std::vector<Discovery> discoveries;
  std::vector<Hit> hits;
  std::vector<InputPtr> climbed;  // For the layer checks.
  size_t unconfirmed = 0;         // Hits that the runtimes did not bear out.
  float closest_margin = 0;       // The largest margin that fell short.
};

class SearchPool {
 public:
  SearchPool(const SearchContext& context, const Runner& runner, size_t batch, size_t mutators);

  // How many more searches it wants, and how many runs for its next turn.
  size_t room() const { return Capacity() - searches_.size(); }
  size_t usual_runs() const { return std::min(kBatchesInPool * batch_, 4 * Capacity()); }

  // Whether it has no work. Searches of skipped seeds end at once, and others may follow them.
  bool empty() const {
    return searches_.empty() && (result_.ended.empty() || skipped_ > kMostSkipped);
  }

  // `known` holds the buckets in which the seed has counted.
  void Add(PlannedJob planned, std::vector<std::string_view> known, Rng rng);

  // Sets what the next Run may spend, and catches up with the campaign's coverage.
  void Prepare(size_t runs);
  size_t allowance() const { return allowance_; }

  // Advances the searches, and judges and confirms what they find.
  void Run();

  // In place of Run, for an engine that judges inputs itself. Returns the next input to judge, or
  // nothing if all searches are still taking gradient steps. A search that gets no answer is
  // dropped.
  std::optional<Input> NextToJudge();
  void AnswerLast(Answer answer, const MutatorStats& earned);

  BatchResult TakeResult();

 private:
  static constexpr size_t kBatchesInPool = 3;
  static constexpr size_t kMostSkipped = 10'000;

  struct Search {
    BatchResult::Source source;
    Job job;
    RootPtr root;
    Lineage lineage;
    std::vector<std::string_view> known;
    std::optional<Task<Result>> task;
    // Copies of what every tick looks at, which would otherwise be out of the cache.
    bool done = false;
    size_t group = 0;
    size_t since = 0;  // The tick at which it asked its question.
  };
  using Batch = std::vector<Search*>;

  size_t Capacity() const;
  void StartSearches();
  void CollectEnded();
  Batch NextBatch(size_t most);
  ModelCall Watched(std::span<Search* const> batch) const;
  void Evaluate(const Batch& batch);
  void Judge(const Batch& batch);
  bool Confirm(Search& search, const Verdict& verdict);
  static void Update(Search& search);
  void Reply(Search& search, Answer answer, double cost);

  SearchContext context_;
  size_t batch_;
  const Runner& runner_;
  Search* awaiting_ = nullptr;  // The one whose input NextToJudge gave.
  Costs costs_;
  std::list<Search> searches_;
  Bitmap seen_;
  size_t seen_synced_ = SIZE_MAX;  // The campaign's count when `seen_` was copied.
  size_t allowance_ = 0;
  size_t tick_ = 0;
  size_t ended_ = 0;
  size_t skipped_ = 0;  // Searches in a row.
  BatchResult result_;
};

}  // namespace dxp::engine
