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

// What a worker does in one turn.
struct Turn {
  SearchPool pool;
  LayerChecks::Batch to_check;
  Inspection checked;
};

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
      Plan(turns_.emplace_back(
          SearchPool(campaign.context(), campaign.runner, batch, campaign.scheduler.size())));
    }
  }

  void Run(const std::function<void(bool)>& report) {
    size_t count = 0;
    size_t idle = 0;
    const auto next = [&](tbb::flow_control& control) {
      Turn* turn = &turns_[count++ % turns_.size()];
      idle = turn->pool.allowance() == 0 ? idle + 1 : 0;
      if (idle == turns_.size() || campaign_.stop.stopped()) control.stop();
      return turn;
    };
    const auto run = [&](Turn* turn) {
      turn->checked = campaign_.layer_checks.Run(turn->to_check);
      turn->pool.Run();
      return turn;
    };
    const auto finish = [&](Turn* turn) {
      // Later pools were cut short at a moment that differs from run to run.
      const StopReason reason = campaign_.stop.reason();
      if (reason == StopReason::kFindings || reason == StopReason::kCoverage) return;
      campaign_.layer_checks.Take(std::exchange(turn->checked, {}));
      const size_t runs_before = campaign_.counters.runs;
      const bool progress = campaign_.Commit(turn->pool.TakeResult());
      left_ += turn->pool.allowance() - (campaign_.counters.runs - runs_before);
      if (progress) campaign_.stop.NoteProgress();
      if (progress) StopIfCovered(campaign_);
      ThinIfDue(campaign_);
      Plan(*turn);
      report(progress);
    };
    tbb::parallel_pipeline(
        turns_.size(),
        tbb::make_filter<void, Turn*>(tbb::filter_mode::serial_in_order, next) &
            tbb::make_filter<Turn*, Turn*>(tbb::filter_mode::parallel, run) &
            tbb::make_filter<Turn*, void>(tbb::filter_mode::serial_in_order, finish));
    for (Turn& turn : turns_) {
      for (LayerChecks::Item& item : turn.to_check) campaign_.layer_checks.Queue(std::move(item));
    }
  }

 private:
  void Plan(Turn& turn) {
    turn.to_check = campaign_.layer_checks.NextBatch();
    SearchPool& pool = turn.pool;
    Rng rng = rng_.Fork(plans_++);
    campaign_.Fill(pool, left_ > 0 ? pool.room() : 0, rng);
    pool.Prepare(pool.empty() ? 0 : std::min(left_, pool.usual_runs()));
    left_ -= pool.allowance();
  }

  Campaign& campaign_;
  Rng rng_;
  std::deque<Turn> turns_;
  size_t left_ = 0;  // Runs that are neither spent nor promised to a pool.
  size_t plans_ = 0;
};

}  // namespace

void RunLoop(Campaign& campaign, const std::function<void(bool)>& report) {
  StopIfCovered(campaign);
  if (campaign.corpus.seeds().empty() || campaign.stop.stopped()) return;
  campaign.messages.progress("Searching", 0, 1);
  campaign.layer_targets = campaign.layer_checks.Targets(campaign.measured_seeds);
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
