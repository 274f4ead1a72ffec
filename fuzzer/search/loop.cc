// Lanes run in turn through a pipeline: any worker runs a lane, and its results are taken in, and
// its next searches chosen, strictly in the order of the turns. So what a lane knows depends on its
// turn alone, and no worker waits for a round to end.

#include "fuzzer/search/loop.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <deque>

#include "fuzzer/search/entries.h"
#include "fuzzer/search/lane.h"
#include "mutators/strategy.h"

namespace dxp {
namespace {

void StopIfCovered(Campaign& campaign) {
  const Options& options = campaign.options;
  const auto reached = [&](const FeatureMap::Section& section) {
    if (section.name != options.coverage[0]) return true;
    const Tally tally = section.Count(campaign.seen);
    return 100.0 * tally.covered >= options.stop_on_coverage.value_or(0) * tally.total;
  };
  if (options.stop_on_coverage && campaign.features.size() > 0 &&
      std::ranges::all_of(campaign.features.sections(), reached))
    campaign.watch.Halt(Stop::kCoverage);
}

class Loop {
 public:
  Loop(Campaign& campaign, uint64_t seed) : campaign_(campaign), rng_(seed) {
    const int64_t runs = campaign.options.runs;
    left_ = runs < 0 ? SIZE_MAX : runs - std::min<size_t>(runs, campaign.counters.runs);
    const int workers = tbb::this_task_arena::max_concurrency();
    const size_t lanes = workers == 1 ? 1 : 2 * workers;
    // Searches that are under way when the runs end are wasted, so a short run has few at once.
    constexpr size_t kRunsForEachRow = 200;
    const size_t batch =
        campaign.options.batch > 0
            ? campaign.batch
            : std::clamp<size_t>(left_ / lanes / kRunsForEachRow, 1, campaign.batch);
    for (size_t i = 0; i < lanes; ++i) {
      Plan(lanes_.emplace_back(campaign.scene(), batch, campaign.scheduler.size(), campaign.watch));
    }
  }

  void Run(const std::function<void(bool)>& report) {
    size_t turn = 0;
    size_t idle = 0;
    const auto next = [&](tbb::flow_control& control) {
      Lane* lane = &lanes_[turn++ % lanes_.size()];
      idle = lane->allowance() == 0 ? idle + 1 : 0;
      if (idle == lanes_.size() || campaign_.watch.stopped()) control.stop();
      return lane;
    };
    const auto run = [](Lane* lane) {
      lane->Run();
      return lane;
    };
    const auto finish = [&](Lane* lane) {
      // Later lanes were cut short at a moment that differs from run to run.
      const Stop reason = campaign_.watch.reason();
      if (reason == Stop::kFindings || reason == Stop::kCoverage) return;
      left_ += lane->allowance();
      const bool progress = Commit(lane->Reap());
      if (progress) campaign_.watch.NoteProgress();
      if (progress) StopIfCovered(campaign_);
      ThinIfDue(campaign_);
      Plan(*lane);
      report(progress);
    };
    tbb::parallel_pipeline(
        lanes_.size(),
        tbb::make_filter<void, Lane*>(tbb::filter_mode::serial_in_order, next) &
            tbb::make_filter<Lane*, Lane*>(tbb::filter_mode::parallel, run) &
            tbb::make_filter<Lane*, void>(tbb::filter_mode::serial_in_order, finish));
  }

 private:
  void Plan(Lane& lane) {
    Rng rng = rng_.Fork(plans_++);
    for (PlannedJob& planned : campaign_.scheduler.Plan(left_ > 0 ? lane.room() : 0, rng)) {
      Seed& seed = campaign_.corpus.seeds()[planned.job.parent.seed];
      ++seed.searches;
      lane.Add(std::move(planned), campaign_.findings.mutants().Of(seed.root.hash()),
               Rng(rng.Next()));
    }
    lane.Prepare(lane.empty() ? 0 : std::min(left_, lane.usual_runs()));
    left_ -= lane.allowance();
  }

  bool Commit(Harvest harvest) {
    Counters& counters = campaign_.counters;
    bool progress = false;
    for (const Harvest::Hit& hit : harvest.hits) {
      const Buckets::Novelty novelty = campaign_.Record(hit.seed, hit.finding);
      harvest.spent[hit.mutator] +=
          {.seeds = novelty.seed, .buckets = novelty.bucket, .findings = novelty.finding};
      progress |= novelty.finding;
    }
    for (Harvest::Discovery& discovery : harvest.discoveries) {
      const size_t features =
          campaign_.seen.Add(discovery.features) + campaign_.AddNeighbours(discovery.scores);
      if (features == 0) continue;
      ++harvest.spent[discovery.mutator].discoveries;
      if (campaign_.corpus.Keep(discovery.seed, std::move(discovery.input), features))
        ++counters.entries_added;
      progress = true;
    }
    for (const Harvest::Ended& ended : harvest.ended) {
      float& distance = campaign_.corpus.seeds()[ended.seed].distance;
      distance = std::min(distance, ended.result.lead);
      if (ended.learn) ended.learn(ended.result);
    }
    for (size_t mutator = 0; mutator < harvest.spent.size(); ++mutator) {
      campaign_.scheduler.Credit(mutator, harvest.spent[mutator]);
      counters.runs += harvest.spent[mutator].runs;
      left_ -= harvest.spent[mutator].runs;
    }
    counters.unconfirmed += harvest.unconfirmed;
    counters.closest_margin = std::max(counters.closest_margin, harvest.closest_margin);
    return progress;
  }

  Campaign& campaign_;
  Rng rng_;
  std::deque<Lane> lanes_;
  size_t left_ = 0;  // Runs that are neither spent nor promised to a lane.
  size_t plans_ = 0;
};

}  // namespace

void Search(Campaign& campaign, uint64_t seed, const std::function<void(bool)>& report) {
  StopIfCovered(campaign);
  if (campaign.corpus.seeds().empty() || campaign.watch.stopped()) return;
  campaign.scheduler = Scheduler(MakeMutators(campaign.options.strategy, campaign.scene()));
  campaign.watch.NoteProgress();
  // Shards and resumes may be given one seed, and should not all make the same choices.
  const size_t shard = campaign.options.shard.index;
  const size_t before = campaign.counters.other_runs;
  Loop(campaign, shard + before == 0 ? seed : Rng(seed).Fork(shard).Fork(before).Next())
      .Run(report);
}

}  // namespace dxp
