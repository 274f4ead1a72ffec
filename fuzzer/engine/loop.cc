// Pools run in turn through a pipeline: any worker runs a pool, and its results are taken in, and
// its next searches chosen, strictly in the order of the turns. So what a pool knows depends on its
// turn alone, and no worker waits for a round to end.

#include "fuzzer/engine/loop.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <deque>

#include "fuzzer/engine/entries.h"
#include "mutators/strategy.h"

namespace dxp::engine {
namespace {

void StopIfCovered(Campaign& campaign) {
  const std::optional<double>& goal = campaign.config.limits.stop_on_coverage;
  const auto reached = [&](const FeatureMap::Section& section) {
    if (section.name != campaign.config.coverage.criteria[0]) return true;
    const Tally tally = section.Count(campaign.coverage.seen);
    return 100.0 * tally.covered >= goal.value_or(0) * tally.total;
  };
  if (goal && campaign.coverage.features.size() > 0 &&
      std::ranges::all_of(campaign.coverage.features.sections(), reached))
    campaign.stop.Stop(StopReason::kCoverage);
}

class Loop {
 public:
  Loop(Campaign& campaign, uint64_t seed) : campaign_(campaign), rng_(seed) {
    const int64_t runs = campaign.config.limits.runs;
    left_ = runs < 0 ? SIZE_MAX : runs - std::min<size_t>(runs, campaign.counters.runs);
    const int workers = tbb::this_task_arena::max_concurrency();
    const size_t pools = workers == 1 ? 1 : 2 * workers;
    // Searches that are under way when the runs end are wasted, so a short run has few at once.
    constexpr size_t kRunsForEachRow = 200;
    const size_t batch =
        campaign.config.search.batch > 0
            ? campaign.runner.batch
            : std::clamp<size_t>(left_ / pools / kRunsForEachRow, 1, campaign.runner.batch);
    for (size_t i = 0; i < pools; ++i) {
      Plan(pools_.emplace_back(campaign.context(), campaign.runner, batch,
                               campaign.scheduler.size()));
    }
  }

  void Run(const std::function<void(bool)>& report) {
    size_t turn = 0;
    size_t idle = 0;
    const auto next = [&](tbb::flow_control& control) {
      SearchPool* pool = &pools_[turn++ % pools_.size()];
      idle = pool->allowance() == 0 ? idle + 1 : 0;
      if (idle == pools_.size() || campaign_.stop.stopped()) control.stop();
      return pool;
    };
    const auto run = [](SearchPool* pool) {
      pool->Run();
      return pool;
    };
    const auto finish = [&](SearchPool* pool) {
      // Later pools were cut short at a moment that differs from run to run.
      const StopReason reason = campaign_.stop.reason();
      if (reason == StopReason::kFindings || reason == StopReason::kCoverage) return;
      const size_t runs_before = campaign_.counters.runs;
      const bool progress = campaign_.Commit(pool->TakeResult());
      left_ += pool->allowance() - (campaign_.counters.runs - runs_before);
      if (progress) campaign_.stop.NoteProgress();
      if (progress) StopIfCovered(campaign_);
      ThinIfDue(campaign_);
      Plan(*pool);
      report(progress);
    };
    tbb::parallel_pipeline(
        pools_.size(),
        tbb::make_filter<void, SearchPool*>(tbb::filter_mode::serial_in_order, next) &
            tbb::make_filter<SearchPool*, SearchPool*>(tbb::filter_mode::parallel, run) &
            tbb::make_filter<SearchPool*, void>(tbb::filter_mode::serial_in_order, finish));
  }

 private:
  void Plan(SearchPool& pool) {
    Rng rng = rng_.Fork(plans_++);
    campaign_.Fill(pool, left_ > 0 ? pool.room() : 0, rng);
    pool.Prepare(pool.empty() ? 0 : std::min(left_, pool.usual_runs()));
    left_ -= pool.allowance();
  }

  Campaign& campaign_;
  Rng rng_;
  std::deque<SearchPool> pools_;
  size_t left_ = 0;  // Runs that are neither spent nor promised to a pool.
  size_t plans_ = 0;
};

}  // namespace

void RunLoop(Campaign& campaign, const std::function<void(bool)>& report) {
  StopIfCovered(campaign);
  if (campaign.corpus.seeds().empty() || campaign.stop.stopped()) return;
  campaign.scheduler = Scheduler(MakeMutators(campaign.config.search.strategy, campaign.context()));
  campaign.stop.NoteProgress();
  // Shards and resumes may be given one seed, and should not all make the same choices.
  const uint64_t seed = campaign.config.search.seed;
  const size_t shard = campaign.config.store.shard.index;
  const size_t before = campaign.counters.other_runs;
  Loop(campaign, shard + before == 0 ? seed : Rng(seed).Fork(shard).Fork(before).Next())
      .Run(report);
}

}  // namespace dxp::engine
