#pragma once

// A lane is a pool of searches that one worker advances in batches. While it runs it reads nothing
// that changes and writes nothing that is shared, so its results do not depend on timing.

#include <list>

#include "fuzzer/search/costs.h"
#include "fuzzer/search/examine.h"
#include "fuzzer/search/scheduler.h"
#include "fuzzer/triage/finding.h"
#include "fuzzer/watch.h"

namespace dxp {

// What a lane has to report, for the campaign to take in order.
struct Harvest {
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
    std::vector<Feature> features;  // Those that were new to the lane.
    Matrix scores;                  // For -coverage=ann.
  };
  struct Hit : Source {
    Finding finding;
  };

  std::vector<Earnings> spent;  // By mutator.
  std::vector<Ended> ended;
  std::vector<Discovery> discoveries;
  std::vector<Hit> hits;
  size_t unconfirmed = 0;    // Hits that the runtimes did not bear out.
  float closest_margin = 0;  // The largest margin that fell short.
};

class Lane {
 public:
  Lane(const Scene& scene, size_t batch, size_t mutators, Watch& watch);

  // How many more searches it wants, and how many runs for its next turn.
  size_t room() const { return Capacity() - searches_.size(); }
  size_t usual_runs() const { return std::min(kBatchesInPool * batch_, 4 * Capacity()); }

  // Whether it has no work. Searches of shunned seeds end at once, and others may follow them.
  bool empty() const {
    return searches_.empty() && (harvest_.ended.empty() || shunned_ > kMostShunned);
  }

  // `known` holds the buckets in which the seed has counted.
  void Add(PlannedJob planned, std::vector<std::string_view> known, Rng rng);

  // Sets what the next Run may spend, and catches up with the campaign's coverage.
  void Prepare(size_t runs);
  size_t allowance() const { return allowance_; }

  void Run();
  Harvest Reap();

 private:
  static constexpr size_t kBatchesInPool = 3;
  static constexpr size_t kMostShunned = 10'000;

  struct Search {
    Harvest::Source source;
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
  Batch NextBatch(size_t most);
  Watch::Call Watched(std::span<Search* const> batch) const;
  void Consult(const Batch& batch);
  void Judge(const Batch& batch);
  bool Confirm(Search& search, const Verdict& verdict);
  static void Note(Search& search);
  void Reply(Search& search, Answer answer, double cost);

  Scene scene_;
  size_t batch_;
  Watch& watch_;
  Costs costs_;
  std::list<Search> searches_;
  Bitmap seen_;
  size_t seen_synced_ = SIZE_MAX;  // The campaign's count when `seen_` was copied.
  size_t allowance_ = 0;
  size_t tick_ = 0;
  size_t ended_ = 0;
  size_t shunned_ = 0;  // Searches in a row.
  Harvest harvest_;
};

}  // namespace dxp
