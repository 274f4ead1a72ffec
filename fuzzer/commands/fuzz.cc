#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <random>

#include "corpus/base/text.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/export/export.h"
#include "fuzzer/engine/accuracy.h"
#include "fuzzer/process/guard.h"
#include "fuzzer/process/worker.h"
#include "fuzzer/report/console.h"
#include "fuzzer/report/progress_bar.h"
#include "fuzzer/report/status.h"
#include "fuzzer/report/summary.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/engine/intake.h"
#include "fuzzer/engine/loop.h"
#include "fuzzer/engine/entries.h"
#include "mutators/strategy.h"

namespace dxp {
namespace {

void PrintPlan(const Options& options, const LoadedHarness& loaded) {
  if (options.paths.empty()) {
    Say("INFO: no corpus folder is named, so the corpus is not saved.");
  } else if (std::ranges::any_of(loaded.samples, [&](const Sample& sample) {
               return !sample.origin &&
                      sample.file.native().starts_with((options.paths[0] / "").native());
             })) {
    const std::string folder = ShellWord(options.paths[0].string());
    Say("INFO: {0} holds your seeds, and new inputs will be written beside them. To keep it as it "
        "is, "
        "name a corpus folder first: dxp-fuzz CORPUS {0}",
        folder);
  }
  if (options.runs < 0 && options.max_total_time == 0 && options.max_findings == 0 &&
      options.stop_on_plateau == 0 && !options.stop_on_coverage && options.cycles == 0) {
    Say("INFO: no limit is set, so the run goes on until Ctrl-C. -max_total_time=SECONDS sets "
        "one.");
  }
}

LoadedHarness LoadWithinMemory(const Options& options, Watch& watch) {
  ProgressBar bar("Reading seeds");
  SeedSources sources = SourcesOf(options);
  sources.memory = SeedMemory(options);
  sources.progress = [&](double share) { bar.Show(share, 1); };
  return LoadGuarded(options, sources, watch);
}

int ExitCode(const Campaign& campaign) {
  const Options& options = campaign.options;
  if (campaign.watch.reason() == Stop::kSignal) return kExitInterrupted;
  if (campaign.watch.reason() == Stop::kMemory) {
    Say("ERROR: out of memory: {} MB used. Raise -rss_limit_mb, or lower -batch or -threads.",
        PeakMegabytes());
    return kExitMemory;
  }
  return campaign.Fails() ? options.error_exitcode : 0;
}

}  // namespace

int Fuzz(const Options& options) {
  Watch watch(options);
  const Path folder = options.paths.empty() ? Path() : options.paths[0];
  if (!options.dry() && !folder.empty()) RefuseSourceFolder(folder);
  Reloader reloader(options, folder);
  LoadedHarness loaded = LoadWithinMemory(options, watch);
  CheckExport(options, loaded.harness.space);
  const TrueLabels labels(options, loaded.harness, loaded.samples, Console());
  WrongCounts wrong(labels, loaded.harness);
  const size_t batch =
      options.batch > 0 ? options.batch : UsualBatch(loaded.harness, loaded.device != "cpu");
  CheckStrategy(options.strategy, options, loaded.harness);
  Campaign campaign(options, loaded.harness, folder, batch, watch);

  const int threads = options.threads > 0 ? options.threads : tbb::info::default_concurrency();
  const uint64_t seed = options.seed != 0 ? options.seed : std::max(1U, std::random_device()());
  Say("INFO: Seed: {}", seed);
  Say("INFO: {} with batches of {}, on {}.", Count(threads, "thread"), batch, loaded.device);
  PrintSetting(loaded.harness, /*with_constraints=*/!options.dry());
  if (!options.dry()) PrintPlan(options, loaded);

  campaign.findings.Resume([&](const Logged& logged) { return campaign.Rejudge(logged); });
  watch.OnDeath([&](const Death&) { campaign.findings.Flush(); });
  Recorder recorder(campaign);
  Status status(campaign, recorder);
  campaign.findings.on_saved = [&](const SavedFinding& saved) { status.Announce(saved); };
  campaign.findings.label = [&](const Finding& finding) { return wrong.Add(finding); };
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute([&] {
    TakeIn(std::move(loaded.samples), campaign, Console());
    CheckAccuracy(campaign, labels);
    status.Print("INITED");
    if (options.dry()) return;
    Search(campaign, seed, [&](bool progress) {
      reloader.ReloadIfDue(campaign);
      status.Update(progress);
      TellSupervisor(campaign.counters.runs, campaign.findings.found_now());
    });
  });
  status.Print("DONE");
  TellSupervisor(campaign.counters.runs, campaign.findings.found_now());
  const Summary summary = Summarise(campaign, wrong);
  TellSupervisor(summary);
  PrintSummary(summary);
  if (options.print_coverage) PrintCoverage(campaign);
  if (options.print_final_stats) PrintFinalStats(campaign);
  return ExitCode(campaign);
}

}  // namespace dxp
