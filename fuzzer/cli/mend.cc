#include "fuzzer/analysis/mend.h"

#include <tbb/global_control.h>

#include "corpus/base/process.h"
#include "corpus/base/text.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/own_files.h"
#include "fuzzer/output/print_verdicts.h"
#include "fuzzer/supervise/watchdog.h"

namespace dxp::inline cli {
namespace {

void CheckReplaceable(const Path& file) {
  const std::string bytes = output::ContentToReplace(file, "mend");
  if (!bytes.empty() && !output::Receipts(file.parent_path()).Has(file.filename(), bytes))
    output::RefuseToReplace(file, "mend");
}

void PrintFigures(const char* title, const analysis::TwinFigures& twin) {
  const state::ModelVerdict& verdict = twin.verdict;
  output::PrintRow(title, fmt::format("{}, {} bytes, {:.3g} ms for an input, agreement on {} of {}",
                                      ToString(verdict.word), Grouped(twin.bytes),
                                      1000 * twin.seconds, Grouped(verdict.seeds - verdict.changed),
                                      Count(verdict.seeds, "held-out seed")));
}

}  // namespace

int Mend(const Options& options) {
  if (WantsTriage(options) || options.fork + options.jobs > 0)
    throw InputError(
        "-mend does not go with -explain, -report, -export, -fork or -jobs. Run it by itself.");
  const Path file = output::BehindLink(options.mend);
  PrepareOutput(options, "mend", file);
  for (const ModelSpec& model : config::SpecOf(options).models) {
    if (IsWithin(file, model.path))
      throw InputError("-mend={} would replace a model that this run reads. Name another file.",
                       options.mend);
  }
  CheckReplaceable(file);

  const config::RunConfig run = RunOf(options);
  supervise::Watchdog watchdog(run.process);
  const output::Heartbeat heartbeat;
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism,
                                    options.threads > 0 ? options.threads : Cores());
  const auto write = [&](std::string bytes) {
    CheckReplaceable(file);
    output::Receipts(file.parent_path()).Write({{file.filename(), std::move(bytes)}});
  };
  const analysis::MendResult result =
      analysis::Mend({run, file, write, output::Console(), &watchdog, watchdog.token()});

  output::Say("");
  output::PrintVerdicts({result.after.verdict},
                        state::Workdir(options.artifact_prefix).Log().parent_path());
  output::Say("{}: {}", result.passes ? "MENDED" : "NOT MENDED", options.mend);
  if (!result.passes) output::Say("  It is the best twin that was found, and it does not pass.");
  if (result.changes.empty()) output::Say("  It is a copy of the twin, with no change.");
  for (const std::string& change : result.changes) output::Say("  {}", change);
  PrintFigures("Before", result.before);
  PrintFigures("After", result.after);
  if (watchdog.reason() == supervise::Watchdog::Reason::kInterrupted)
    return config::kExitInterrupted;
  return result.passes ? 0 : options.error_exitcode;
}

}  // namespace dxp::inline cli
