#include "corpus/formats/codec.h"
#include "corpus/formats/formats.h"
#include "corpus/base/text.h"
#include "fuzzer/cli/artifacts.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/analysis/minimizer.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/findings_log.h"
#include "fuzzer/supervise/watchdog.h"
#include "harnesses/domains/describe_change.h"
#include "harnesses/constraints.h"
#include "fuzzer/engine/stop_condition.h"
#include "fuzzer/state/findings.h"
#include "harnesses/constraints.h"

namespace dxp {
namespace {

Path Destination(const Options& options, const Path& file, const Space& space) {
  if (!options.exact_artifact_path.empty()) return options.exact_artifact_path;
  return Workdir(options.artifact_prefix).Minimized(FileName(ReadFile(file), space));
}

void MinimizeOne(const Options& options, const Harness& harness, const Path& file,
                 const StopCondition& stop) {
  const Space& space = harness.space;
  Finding finding = ConfirmFinding(harness, harness.Read(file));
if (!finding.holds()) {
throw InputError("{} is no finding, so there is nothing to minimise: {}.", file.string(),
                     Describe(finding.confirmed, harness));
  }
  const double before = DistanceFromSeed(finding.input, space);
  Say("CRASH_MIN: minimizing {} ({}; L1 distance {:.6g})", file.string(),
      DescribeChange(finding.input, space), before);
  if (before > 0) {
    const auto region = RecordedRegion(harness, SpecOf(options), file, finding.input);
    finding = Minimize(harness, *region, std::move(finding),
                       {options.runs >= 0 ? options.runs : UsualMinimizeRuns(harness),
                        [&] { return stop.stopped(); }});
  }
  const Input& input = finding.input;
  const Path result = Destination(options, file, space);
  CreateFolder(result.parent_path());
  WriteFile(result, Encode(input, space));
  Say("CRASH_MIN: left of the change to {}: {}; L1 distance {:.6g}", input.origin.root->name,
      DescribeChange(input, space), DistanceFromSeed(input, space));
  if (space.codec) {
    for (const std::string& change : space.codec->Changes(input)) Say("    {}", change);
  }
  Say("{}. {}", Describe(finding.confirmed, harness), WrittenTo(result));
}

}  // namespace

int MinimizeArtifacts(const Options& options) {
  const std::vector<Artifact> artifacts = ListArtifacts(options.paths);
  if (artifacts.empty())
    throw InputError("-minimize_crash=1 needs an artifact, or a folder of them.");
  if (!options.exact_artifact_path.empty()) {
    std::error_code unknown;
    if (artifacts.size() > 1)
      throw InputError("-exact_artifact_path takes one result, not {}.", Grouped(artifacts.size()));
    if (std::filesystem::equivalent(artifacts[0].file, options.exact_artifact_path, unknown))
      throw InputError("{} would be replaced. Name another file.", options.exact_artifact_path);
  }
  if (std::ranges::all_of(artifacts, [](const Artifact& one) { return one.fatal.has_value(); }))
    throw InputError("{} ends the process that runs it, and cannot be minimised.",
                     artifacts[0].file.string());
  const Watchdog watchdog(options);
const StopCondition stop(options, watchdog.token());
  const LoadedHarness loaded = LoadFor(options, artifacts);
  if (!options.exact_artifact_path.empty())
    CheckExactPath(options.exact_artifact_path, loaded.harness);
  size_t done = 0;
  bool failed = false;
  for (const Artifact& artifact : artifacts) {
    if (done > 0 && stop.stopped()) break;
    ++done;
    try {
      if (artifact.fatal)
        throw InputError("{} ends the process that runs it, so it is left as it is.",
                         artifact.file.string());
      MinimizeOne(options, loaded.harness, artifact.file, stop);
    } catch (const InputError& error) {
      Say("ERROR: {}", error.what());
      failed = true;
    }
  }
  if (done < artifacts.size())
    Say("WARNING: there was time for only {} of {}.", Grouped(done),
        Count(artifacts.size(), "artifact"));
  if (watch.reason() == Watchdog::Reason::kInterrupted) return kExitInterrupted;
  return failed ? kExitBadInput : 0;
}

}  // namespace dxp
