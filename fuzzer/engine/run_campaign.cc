#include "fuzzer/engine/run_campaign.h"

#include <tbb/task_arena.h>

#include <random>

#include "corpus/base/process.h"
#include "corpus/base/text.h"
#include "fuzzer/engine/accuracy.h"
#include "fuzzer/engine/checkpoints.h"
#include "fuzzer/engine/entries.h"
#include "fuzzer/engine/intake.h"
#include "fuzzer/engine/loop.h"
#include "mutators/strategy.h"

namespace dxp::engine {
namespace {

// Findings wait for the disk in batches, and a model's crash must not take them along.
class FlushBeforeAbort {
 public:
  FlushBeforeAbort(CallMonitor& monitor, state::Findings& findings) : monitor_(monitor) {
    monitor_.BeforeAbort([&findings] { findings.Flush(); });
  }
  FlushBeforeAbort(const FlushBeforeAbort&) = delete;
  FlushBeforeAbort& operator=(const FlushBeforeAbort&) = delete;
  ~FlushBeforeAbort() { monitor_.BeforeAbort({}); }

 private:
  CallMonitor& monitor_;
};

// Confirms a logged artifact again, unless it is gone or is known to be fatal.
std::optional<Finding> Rejudge(const Runner& runner, const state::Logged& logged) try {
  const Input input = runner.harness.Read(logged.file);
  if (runner.skips.SkipsInput(InputHash(input)) || runner.skips.SkipsInput(input.origin.root->hash))
    return std::nullopt;
  const ModelCall call(runner.monitor, [&] { return WithSeed(input); });
  if (logged.line.bucket.starts_with("layer:")) return ConfirmStored(runner.harness, input);
  return ConfirmFinding(runner.harness, input);
} catch (const InputError&) {
  return std::nullopt;
}

// With two classes, such as malicious and benign, the direction of a flip matters most.
std::vector<Tally> SplitByClass(const Campaign& campaign) {
  if (!campaign.harness.has_classes() || campaign.harness.classes() != 2) return {};
  std::vector<Tally> tallies(2);
  const std::vector<Seed>& seeds = campaign.corpus.seeds();
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (campaign.tied.contains(i)) continue;
    ++tallies.at(seeds[i].label).total;
    tallies.at(seeds[i].label).covered += seeds[i].findings > 0 ? 1 : 0;
  }
  return tallies;
}

CampaignResult ResultOf(const Campaign& campaign, Status status, const WrongCounts& wrong) {
  const state::Findings& findings = campaign.findings;
  const Counters& counters = campaign.counters;
  const size_t fatal = campaign.config.skips.findings.size();
  const state::Verdicts verdicts = status.record.verdicts;
  const auto is_rounding = [&](const auto& bucket) {
    return state::IsRounding(bucket.first, verdicts);
  };
  // Seeds that another shard holds have no bucket here.
  const bool seeds_fail = counters.seeds_differing > 0 &&
                          std::ranges::none_of(verdicts, &state::ModelVerdict::flips_pass);
  CampaignResult result{.failed = std::ranges::any_of(verdicts, &state::ModelVerdict::fails) ||
                                  !std::ranges::all_of(findings.examples(), is_rounding) ||
                                  seeds_fail || fatal > 0,
                        .verdicts = verdicts,
                        .stop = campaign.stop.reason(),
                        .status = std::move(status),
                        .worst = findings.worst(),
                        .rejudged = findings.rejudged(),
                        .logged_seeds = findings.untouched().seeds(),
                        .fatal_inputs = fatal,
                        .split_by_class = SplitByClass(campaign),
                        .mutators = campaign.scheduler.Totals(),
                        .wrong = wrong.tallies(),
                        .notes = campaign.scheduler.Notes(),
                        .unchecked = campaign.harness.Unchecked()};
  if (result.worst && !result.worst->finding)
    result.worst->finding = Rejudge(campaign.runner, result.worst->logged);
  for (size_t model = 0; model < campaign.coverage.neighbours.size(); ++model) {
    result.neighbours.push_back({campaign.harness.models[model]->info().name, "ann",
                                 campaign.coverage.neighbours[model].size(), Neighbours::kMost});
  }
  std::ranges::copy(campaign.assessor.unchecked(), std::back_inserter(result.unchecked));
  if (const size_t waiting = campaign.layer_checks.waiting(); waiting > 0)
    result.unchecked.push_back("There was no time to check the layers on " +
                               Count(waiting, "stored input") + ".");
  if (counters.seeds_late > 0)
    result.unchecked.push_back("There was no time for " + Count(counters.seeds_late, "seed") + ".");
  if (counters.seeds_skipped > 0)
    result.unchecked.push_back("Our own graph crashes or hangs on " +
                               Count(counters.seeds_skipped, "seed") + ".");
  return result;
}

}  // namespace

CampaignResult RunCampaign(const Harness& harness, Seeds seeds, config::CampaignConfig config,
                           const Events& events, std::stop_token token) {
  config::SearchConfig& search = config.search;
  if (search.threads == 0) search.threads = Cores();
  if (search.seed == 0) search.seed = std::max(1U, std::random_device()());
  config.store.read_only |= config.limits.runs == 0;
  CheckStrategy(search.strategy, search, harness);

  CallMonitor unmonitored;
  CallMonitor& monitor = events.monitor != nullptr ? *events.monitor : unmonitored;
  Campaign campaign(config, harness, events.messages, monitor, std::move(token));
  events.messages.info(fmt::format("Seed: {}", search.seed));
  events.messages.info(fmt::format("{} with batches of {}, on {}.", Count(search.threads, "thread"),
                                   campaign.runner.batch, harness.device));

  state::Findings& findings = campaign.findings;
  WrongCounts wrong(seeds.true_label, harness);
  findings.label = [&](const Finding& finding) { return wrong.Add(finding); };
  findings.on_saved = [&](const Finding& finding, const Path& file) {
    if (!finding.untouched()) events.on_finding(finding, file);
  };
  findings.Resume([&](const state::Logged& logged) {
    return campaign.stop.cancelled() ? std::nullopt : Rejudge(campaign.runner, logged);
  });
  const FlushBeforeAbort flush(monitor, findings);
  Checkpoints checkpoints(campaign, events.on_status);
  Reloader reloader(campaign, seeds.samples);

  tbb::task_arena(search.threads).execute([&] {
    TakeIn(std::move(seeds), campaign);
    campaign.layer_checks.Resume(checkpoints.earlier_records());
    checkpoints.Save(Status::Event::kSeedsJudged);
    if (config.limits.runs != 0) {
      RunLoop(campaign, [&](bool progress) {
        reloader.ReloadIfDue();
        checkpoints.SaveIfDue(progress);
        events.on_turn(campaign.counters.runs, findings.found_now());
      });
    }
    campaign.layer_checks.Finish();
    campaign.layer_checks.CheckWitnesses(checkpoints.CurrentRecords());
    campaign.assessor.CheckState();
  });
  Status status = checkpoints.Save(Status::Event::kDone);
  events.on_turn(campaign.counters.runs, findings.found_now());
  return ResultOf(campaign, std::move(status), wrong);
}

}  // namespace dxp::engine
