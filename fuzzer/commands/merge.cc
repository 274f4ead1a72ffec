#include "corpus/store.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/process/merge/corpora.h"
#include "fuzzer/process/merge/findings.h"
#include "fuzzer/process/merge/journal.h"
#include "fuzzer/process/worker.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

struct Plan {
  std::vector<std::string> prefixes;  // Of the findings to merge.
  std::vector<Path> corpora;
  std::vector<MergeSource> sources;
};

bool IsSame(const Path& one, const Path& other) { return LiesIn(one, other) && LiesIn(other, one); }

// A folder with a log holds findings. It is a corpus as well only if a campaign used it as one.
void Sort(const Path& path, const Options& options, Plan& plan) {
  std::error_code unknown;
  std::vector<MergeSource> sources = ListSources(path, /*data_set=*/false);
  const std::string prefix = PrefixOf(path);
  const bool is_folder = fs::is_directory(path, unknown);
  if ((is_folder || path.extension() == ".jsonl") && !LogsOf(prefix).empty()) {
    plan.prefixes.push_back(prefix);
    if (!fs::exists(StateFolder(path), unknown)) return;
    std::erase_if(sources, [](const MergeSource& source) {
      return source.name.starts_with("crash-") || source.name.starts_with("suspect-") ||
             source.name.ends_with(".jsonl");
    });
  }
  // The target and the journal may lie among the files, and change while the merge runs.
  for (const Path& own : {options.paths[0], Path(options.merge_control_file)}) {
    if (own.empty() || !LiesIn(own, path)) continue;
    std::erase_if(sources, [&](const MergeSource& source) { return LiesIn(source.file, own); });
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
  std::error_code unknown;
  if (fs::exists(target, unknown) && !fs::is_directory(target, unknown))
    throw InputError("{} is no folder. Name the target of the merge first.", target.string());
  RefuseSourceFolder(target);
  if (!options.merge_control_file.empty()) MergeJournal::CheckFile(options.merge_control_file);
  Plan plan;
  for (const std::string& data_set : options.seed_inputs)
    std::ranges::move(ListSources(data_set, /*data_set=*/true), std::back_inserter(plan.sources));
  for (const Path& path : std::span(options.paths).subspan(1)) {
    if (IsSame(path, target))
      throw InputError("{} is the target. To reduce it, merge it into a new folder.",
                       path.string());
    Sort(path, options, plan);
  }
  return plan;
}

}  // namespace

int Merge(const Options& options) {
  Plan plan = PlanOf(options);
  const Path& target = options.paths[0];
  const bool only_findings = plan.corpora.empty() && plan.sources.empty();
  const std::string prefix = only_findings && options.artifact_prefix.empty()
                                 ? target / ""
                                 : Path(options.artifact_prefix);
  std::erase_if(plan.prefixes,
                [&](const std::string& one) { return IsSame(LogPath(one), LogPath(prefix)); });
  const Renamed renamed = plan.prefixes.empty() ? Renamed() : MergeFindings(plan.prefixes, prefix);
  if (plan.sources.empty()) {
    if (plan.prefixes.empty()) Say("INFO: there is nothing to merge.");
    return 0;
  }
  // A campaign's command line will do, but its limits are not the merge's.
  Options own = options;
  if (own.ann) own.coverage.clear();  // Its entries have no features to go by, so all are kept.
  own.runs = -1;
  own.shard = {};
  own.max_findings = 0;
  own.exact_artifact_path.clear();
  const auto merge = [&](const Options& now) {
    return MergeCorpora(now, plan.corpora, plan.sources);
  };
  const auto goes_on = [](const Ruling& ruling) { return ruling.culprit != Culprit::kNone; };
  if (const int code = RunInWorker(own, merge, goes_on); code != 0) return code;
  for (const Path& corpus : plan.corpora)
    MergeCounted(StateFolder(corpus) / "counted-", StateFolder(target) / "counted-", renamed);
  return 0;
}

}  // namespace dxp
