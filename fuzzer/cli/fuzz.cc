#include <tbb/global_control.h>
#include <unistd.h>

#include "corpus/base/text.h"
#include "fuzzer/analysis/true_labels.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/afl_files.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"
#include "fuzzer/supervise/guarded_load.h"
#include "fuzzer/supervise/workers.h"

namespace dxp::inline cli {
namespace {

void PrintPlan(const Options& options, const LoadedHarness& loaded) {
  if (options.paths.empty()) {
    output::Say("INFO: no corpus folder is named, so the corpus is not saved.");
  } else if (std::ranges::any_of(loaded.samples, [&](const Sample& sample) {
               return !sample.origin &&
                      sample.file.native().starts_with((options.paths[0] / "").native());
             })) {
    const std::string folder = ShellWord(options.paths[0].string());
    output::Say(
        "INFO: {0} holds your seeds, and new inputs will be written beside them. To keep it as it "
        "is, "
        "name a corpus folder first: dxp-fuzz CORPUS {0}",
        folder);
  }
  if (options.runs < 0 && options.max_total_time == 0 && options.max_findings == 0 &&
      options.stop_on_plateau == 0 && !options.stop_on_coverage && options.cycles == 0) {
    output::Say(
        "INFO: no limit is set, so the run goes on until Ctrl-C. -max_total_time=SECONDS sets "
        "one.");
  }
}

// Other tools collect artifacts from these lines, so a log gets all of them, and a terminal the
// first.
auto AnnounceFindings(const Harness& harness, const state::Workdir& workdir) {
  constexpr size_t kMostOnTerminal = 10;
  return [&harness, log = workdir.Log("*"),
          left = isatty(STDERR_FILENO) != 0 ? kMostOnTerminal : SIZE_MAX](
             const Finding& finding, const Path& file) mutable {
    if (left == 0) return;
    output::PrintSaved(finding, file, harness);
    if (--left == 0) output::Say("INFO: further artifacts are listed only in {}.", log.string());
  };
}

// Prints the end of a run, and returns its exit code.
int Finish(const Options& options, const Harness& harness, const engine::CampaignResult& result,
           const supervise::Watchdog& watchdog) {
  using Reason = supervise::Watchdog::Reason;
  const bool at_limit =
      result.stop != engine::StopReason::kToken && result.stop != engine::StopReason::kNone;
  const Reason reason = at_limit ? Reason::kNone : watchdog.reason();
  output::Summary summary = output::Summarise(result, harness, options, options.dry());
  if (reason == Reason::kInterrupted) summary.stop = output::kStoppedBySignal;
  if (reason == Reason::kRequested) summary.stop = output::kStoppedOnRequest;
  if (reason == Reason::kMemory) summary.stop = "out of memory";
  supervise::TellSupervisor(summary);
  output::PrintSummary(summary);
  if (options.print_coverage) {
    output::PrintCoverage(result.neighbours);
    output::PrintCoverage(result.status.record.coverage);
  }
  if (options.print_final_stats)
    output::PrintFinalStats(result, watchdog.SlowestCall(), watchdog.SecondsInModels());

  if (reason == Reason::kInterrupted) return config::kExitInterrupted;
  if (reason != Reason::kMemory) {
    if (result.failed) return options.error_exitcode;
    return state::AnyUnknown(result.verdicts) ? config::kExitBadInput : 0;
  }
  output::Say("ERROR: out of memory: {} MB used. Raise -rss_limit_mb, or lower -batch or -threads.",
              PeakMegabytes());
  return config::kExitMemory;
}

// `run` is this process's share of what the options ask for.
int FuzzHere(const Options& options, config::RunConfig run) {
  supervise::Watchdog watchdog(run.process);
  const output::Heartbeat heartbeat;
  config::CampaignConfig& config = run.campaign;
  if (!options.dry() && !config.store.corpus.empty()) RefuseSourceFolder(config.store.corpus);

  SeedSources sources = config::SourcesOf(run.seeds);
  sources.memory = config.search.seed_memory;
  sources.progress = [](double share) { output::Console().progress("Reading seeds", share, 1); };
  LoadedHarness loaded = supervise::LoadGuarded(run, sources, watchdog);
  const Harness& harness = loaded.harness;
  PrepareExport(options, harness.space);
  const analysis::TrueLabels labels(run.seeds, harness, loaded.samples, output::Console());
  output::PrintSetting(harness, /*with_constraints=*/!options.dry());
  if (!options.dry()) PrintPlan(options, loaded);

  output::AflFiles afl_files(config.store);
  const engine::Events events{
      .messages = output::Console(),
      .on_finding = AnnounceFindings(harness, state::Workdir(config.store.artifact_prefix)),
      .on_status =
          [&](const engine::Status& status) {
            afl_files.Write(status);
            output::TellListener(
                "status", {{"runs", status.counters.runs}, {"findings", status.record.findings}});
            if (options.verbosity > 0) output::PrintStatusLine(status);
          },
      .on_turn = [](size_t runs, size_t findings) { supervise::TellSupervisor(runs, findings); },
      .monitor = &watchdog};
  config.limits.seconds_spent = watchdog.Seconds();
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism,
                                    config.search.threads > 0 ? config.search.threads : Cores());
  const engine::CampaignResult result = engine::RunCampaign(
      harness, {std::move(loaded.samples), labels.AsFunction()}, config, events, watchdog.token());
  return Finish(options, harness, result, watchdog);
}

}  // namespace

int Fuzz(const Options& options) {
  const config::RunConfig run = RunOf(options);
  if (options.fork + options.jobs == 0) return FuzzHere(options, run);
  if (options.fork > 0 && options.jobs > 0) throw InputError("use -fork or -jobs, not both.");
  if (!options.exact_artifact_path.empty() && options.fork + options.jobs > 1)
    throw InputError("several workers cannot share -exact_artifact_path. Use -artifact_prefix.");
  config::SpecOf(options);  // A mistake is then reported once, and not by every worker.

  Options of_workers = options;
  const auto work = [&](const config::RunConfig& share) { return FuzzHere(of_workers, share); };
  // A dry run stores nothing, so a successor would die of the same seed.
  if (options.dry())
    return supervise::RunInWorker(run, work, [](const supervise::CrashCause&) { return false; });
  if (options.jobs > 0) return supervise::RunJobs(run, work);
  of_workers.verbosity = 1;
  of_workers.print_final_stats = true;
  return supervise::RunForked(run, work, {options.verbosity > 0, options.print_final_stats});
}

}  // namespace dxp::inline cli
