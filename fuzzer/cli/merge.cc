
#include "corpus/base/text.h"
#include "fuzzer/analysis/merge_corpora.h"
#include "fuzzer/analysis/merge_findings.h"
#include "fuzzer/analysis/merge_journal.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/supervise/guarded_load.h"
#include "fuzzer/supervise/worker.h"

namespace dxp::inline cli {
namespace {

namespace fs = std::filesystem;

struct Plan {
  std::vector<state::Workdir> findings;
  std::vector<Path> corpora;
  std::vector<analysis::MergeSource> sources;
};

bool IsSame(const Path& one, const Path& other) {
  return IsWithin(one, other) && IsWithin(other, one);
}

// A folder with a log holds findings. It is a corpus as well only if a campaign used it as one.
void Sort(const Path& path, const Options& options, Plan& plan) {
  std::vector<analysis::MergeSource> sources = analysis::ListSources(path, /*data_set=*/false);
  const state::Workdir workdir = state::Workdir::Of(path);
  const bool is_folder = IsFolder(path);
  if ((is_folder || path.extension() == ".jsonl") && !workdir.Logs().empty()) {
    plan.findings.push_back(workdir);
    if (!Exists(StateFolder(path))) return;
    std::erase_if(sources, [](const analysis::MergeSource& source) {
      return source.name == source.file.filename() &&
             state::RoleOf(source.file) != state::FileRole::kOther;
    });
  }
  // The target and the journal may lie among the files, and change while the merge runs.
  for (const Path& own : {options.paths[0], Path(options.merge_control_file)}) {
    if (own.empty() || !IsWithin(own, path)) continue;
    std::erase_if(sources,
                  [&](const analysis::MergeSource& source) { return IsWithin(source.file, own); });
  }
  plan.corpora.push_back(path);
  std::ranges::move(sources, std::back_inserter(plan.sources));
}

Plan PlanOf(const Options& options) {
  if (options.paths.empty() || options.paths.size() + options.seed_inputs.size() < 2) {
    throw InputError(
        "-merge needs a target and what to merge into it: dxp-fuzz -merge=1 TARGET CORPUS...");
  }
  const Path& target = options.paths[0];
  if (Exists(target) && !IsFolder(target))
    throw InputError("{} is no folder. Name the target of the merge first.", target.string());
  RefuseSourceFolder(target);
  if (!options.merge_control_file.empty())
    analysis::MergeJournal::CheckFile(options.merge_control_file);
  Plan plan;
  for (const std::string& data_set : options.seed_inputs)
    std::ranges::move(analysis::ListSources(data_set, /*data_set=*/true),
                      std::back_inserter(plan.sources));
  for (const Path& path : std::span(options.paths).subspan(1)) {
    if (IsSame(path, target))
      throw InputError("{} is the target. To reduce it, merge it into a new folder.",
                       path.string());
    Sort(path, options, plan);
  }
  return plan;
}

int MergeHere(const Options& options, config::RunConfig run, const Plan& plan) {
  supervise::Watchdog watchdog(run.process);
  // Only enough inputs to tell their space, and none of the target, which changes between attempts.
  constexpr size_t kEnough = 64;
  SeedSources sources{
      {options.seed_inputs.begin(), options.seed_inputs.end()}, plan.corpora, kEnough};
  sources.enough = kEnough;
  const Harness harness = supervise::LoadGuarded(run, sources, watchdog).harness;
  run.campaign.limits.seconds_spent = watchdog.Seconds();
  const engine::StopCondition stop(run.campaign.limits, watchdog.token());
  const engine::Runner runner{harness, engine::BatchSize(harness, options.batch), stop, watchdog,
                              run.campaign.skips};
  const analysis::MergeRequest request{
      .target = options.paths[0],
      .corpora = plan.corpora,
      .sources = plan.sources,
      .journal = options.merge_control_file,
      .harness = run.harness,
      .coverage = run.campaign.coverage,
      .max_seeds = options.max_seeds,
      .seed_memory = options.seed_memory,
      .messages = output::Console(),
      .on_start = [](size_t files, size_t kept, size_t done) {
        output::Say("MERGE-OUTER: {} files, {} in the initial corpus, {} processed earlier", files,
                    kept, done);
      }};
  const auto merge = [&] { return analysis::MergeCorpora(runner, request); };
  if (const auto result =
          tbb::task_arena(options.threads > 0 ? options.threads : Cores()).execute(merge)) {
    output::Say("MERGE-OUTER: {} new files with {} new features added; {} features in all",
                result->added, result->new_features, result->features);
    return 0;
  }
  const bool full = watchdog.reason() == supervise::Watchdog::Reason::kMemory;
  output::Say("ERROR: the merge stopped before its end{}. The same command goes on from there.",
              full ? ", over -rss_limit_mb" : "");
  return full ? config::kExitMemory : config::kExitInterrupted;
}

}  // namespace

int Merge(const Options& options) {
  Plan plan = PlanOf(options);
  const Path& target = options.paths[0];
  const bool only_findings = plan.corpora.empty() && plan.sources.empty();
  const state::Workdir workdir(only_findings && options.artifact_prefix.empty()
                                   ? target / ""
                                   : Path(options.artifact_prefix));
  std::erase_if(plan.findings,
                [&](const state::Workdir& one) { return IsSame(one.Log(), workdir.Log()); });
  analysis::MergedFindings merged;
  if (!plan.findings.empty()) {
    merged = analysis::MergeFindings(plan.findings, workdir, output::Console());
    output::Say("MERGE-OUTER: {} added to {}; {} in all", Count(merged.added, "new artifact"),
                merged.log.string(), Grouped(merged.total));
  }
  if (plan.sources.empty()) {
    if (plan.findings.empty()) output::Say("INFO: there is nothing to merge.");
    return 0;
  }
  // A campaign's command line will do, but its limits are not the merge's.
  Options own = options;
  if (own.ann) own.criteria.clear();  // Its entries have no features to go by, so all are kept.
  own.runs = -1;
  own.shard = {};
  own.max_findings = 0;
  own.exact_artifact_path.clear();
  const auto merge = [&](const config::RunConfig& run) { return MergeHere(own, run, plan); };
  const auto goes_on = [](const supervise::CrashCause& cause) {
    return cause.blamed != supervise::CrashInput::kNone;
  };
  if (const int code = supervise::RunInWorker(RunOf(own), merge, goes_on); code != 0) return code;
  for (const Path& corpus : plan.corpora)
    analysis::MergeCounted(state::Workdir("", corpus).CountedStem(),
                           state::Workdir("", target).CountedStem(), merged.renamed);
  return 0;
}

}  // namespace dxp::inline cli
