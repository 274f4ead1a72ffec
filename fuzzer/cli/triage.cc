#include <tbb/global_control.h>

#include <mutex>

#include "corpus/base/process.h"
#include "fuzzer/analysis/review_from_logs.h"
#include "fuzzer/analysis/true_labels.h"
#include "fuzzer/cli/artifacts.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/export.h"
#include "fuzzer/output/html_report.h"
#include "fuzzer/output/print_causes.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/state/provenance.h"
#include "fuzzer/supervise/heap.h"

namespace dxp::inline cli {
namespace {

// A campaign's noise and verdicts rest on all its seeds. They hold while the models and settings
// are the same.
std::optional<state::CampaignRecord> CurrentRecord(const std::string& prefix,
                                                   const Harness& harness) try {
  const std::vector<state::Logged> logged = state::ReadLogs(state::Workdir(prefix));
  if (logged.empty() || !state::Changes(logged[0].line.fields, state::Provenance(harness)).empty())
    return std::nullopt;
  return state::ReadCampaignRecord(state::Workdir(prefix));
} catch (const InputError&) {
  return std::nullopt;
}

void Deliver(const Options& options, const analysis::Review& review) {
  for (const std::string& note : review.notes) output::Console().warning(note);

  if (options.explain && !options.verdicts_said)
    output::PrintVerdicts(review.verdicts, Path(review.artifact_prefix).parent_path());
  if (options.explain) output::PrintCauses(review);
  if (!options.export_path.empty()) output::Export(review, options.export_path);
  if (options.report.empty()) return;
  output::WriteReport(review, options.report);
  output::Say("Wrote the report {}: {}", options.report, review.summary);
}

}  // namespace

void CheckTriage(const Options& options) {
  if (options.report.empty()) return;
  output::CheckReportPath(options.report);
  PrepareOutput(options, "report", options.report);
}

int Triage(Options options) {
  CheckTriage(options);
  std::vector<Path> paths = options.paths;
  if (paths.empty()) {
    paths = state::Workdir(options.artifact_prefix).Logs();
  } else {
    options.artifact_prefix = state::Workdir::Of(paths[0]).prefix();
  }
  analysis::ReviewRequest request{.artifacts = ListArtifacts(paths),
                                  .with_causes = options.explain || !options.report.empty()};
  bool has_models = !options.models.empty() || !options.harness.empty();
  if (!has_models && !request.artifacts.empty()) {
    if (const auto recorded = WithRecordedModels(options, options.artifact_prefix)) {
      options = *recorded;
      has_models = true;
      output::Say("INFO: the models and settings are those that the campaign recorded.");
    }
  }
  if (request.artifacts.empty() && !options.export_path.empty()) {
    output::Say("INFO: there are no findings to export.");
    options.export_path.clear();
  }
  std::vector<state::Logged> fatal;
  std::erase_if(request.artifacts, [&](const analysis::Artifact& artifact) {
    if (artifact.fatal) fatal.push_back(*artifact.fatal);
    return artifact.fatal.has_value();
  });
  const bool needs_models = options.explain || !options.export_path.empty();
  if (request.artifacts.empty() || (!has_models && !needs_models)) {
    analysis::Review review = analysis::ReviewFromLogs(options.artifact_prefix);
    if (options.explain && !fatal.empty()) {
      review.cases.clear();
      review.causes.clear();
      analysis::AddFatalCauses(options, fatal, review);
    }
    Deliver(options, review);
    return options.explain && !fatal.empty() ? options.error_exitcode : 0;
  }

  const output::Heartbeat heartbeat;
  const LoadedHarness loaded = LoadFor(options, request.artifacts);
  supervise::KeepFreedMemory(MemoryInUse().resident + 256);
  PrepareExport(options, loaded.harness.space);
  const analysis::TrueLabels labels(options, loaded.harness, loaded.samples, output::Console());
  request.true_label = labels.AsFunction();
  request.artifact_prefix = options.artifact_prefix;
  request.settings = options;
  request.messages = output::Console();
  request.limits = options;
  if (const auto record = CurrentRecord(options.artifact_prefix, loaded.harness)) {
    if (record->noise.seeds > 0) request.noise = record->noise;
    request.verdicts = record->verdicts;
  }
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism,
                                    options.threads > 0 ? options.threads : Cores());
  analysis::Review review = analysis::MakeReview(loaded.harness, request);
  analysis::AddFatalCauses(options, fatal, review);
  Deliver(options, review);
  return options.explain && !review.cases.empty() ? options.error_exitcode : 0;
}

}  // namespace dxp::inline cli
