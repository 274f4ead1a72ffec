
#include "corpus/base/text.h"
#include "fuzzer/analysis/minimizer.h"
#include "fuzzer/cli/artifacts.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/engine/stop_condition.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/findings.h"
#include "fuzzer/supervise/watchdog.h"
#include "harnesses/constraints.h"
#include "harnesses/domains/describe_change.h"

namespace dxp::inline cli {
namespace {

Path Destination(const Options& options, const Path& file, const Space& space) {
  if (!options.exact_artifact_path.empty()) return options.exact_artifact_path;
  return state::Workdir(options.artifact_prefix).Minimized(FileName(ReadFile(file), space));
}

void MinimizeOne(const Options& options, const Harness& harness, const Path& file,
                 const engine::StopCondition& stop) {
  const Space& space = harness.space;
  Finding finding = ConfirmStored(harness, harness.Read(file));
  if (!finding.holds()) {
    throw InputError("{} is no finding, so there is nothing to minimise: {}.", file.string(),
                     Describe(finding.confirmed, harness));
  }
  const double before = DistanceFromSeed(finding.input, space);
  output::Say("CRASH_MIN: minimizing {} ({}; L1 distance {:.6g})", file.string(),
              DescribeChange(finding.input, space), before);
  if (before > 0) {
    const auto region = RecordedRegion(harness, config::SpecOf(options), file, finding.input);
    finding =
        analysis::Minimize(harness, *region, std::move(finding),
                           {options.runs >= 0 ? options.runs : analysis::UsualMinimizeRuns(harness),
                            [&] { return stop.stopped(); }});
  }
  const Input& input = finding.input;
  const Path result = Destination(options, file, space);
  CreateFolder(result.parent_path());
  WriteFile(result, Encode(input, space));
  output::Say("CRASH_MIN: left of the change to {}: {}; L1 distance {:.6g}",
              input.origin.root->name, DescribeChange(input, space),
              DistanceFromSeed(input, space));
  if (space.codec) {
    for (const std::string& change : space.codec->Changes(input)) output::Say("    {}", change);
  }
  output::Say("{}. {}", Describe(finding.confirmed, harness), output::WrittenTo(result));
}

}  // namespace

int MinimizeArtifacts(const Options& options) {
  const std::vector<analysis::Artifact> artifacts = ListArtifacts(options.paths);
  if (artifacts.empty())
    throw InputError("-minimize_crash=1 needs an artifact, or a folder of them.");
  if (!options.exact_artifact_path.empty()) {
    std::error_code unknown;
    if (artifacts.size() > 1)
      throw InputError("-exact_artifact_path takes one result, not {}.", Grouped(artifacts.size()));
    if (std::filesystem::equivalent(artifacts[0].file, options.exact_artifact_path, unknown))
      throw InputError("{} would be replaced. Name another file.", options.exact_artifact_path);
  }
  if (std::ranges::all_of(artifacts,
                          [](const analysis::Artifact& one) { return one.fatal.has_value(); }))
    throw InputError("{} ends the process that runs it, and cannot be minimised.",
                     artifacts[0].file.string());
  const supervise::Watchdog watchdog(options);
  const engine::StopCondition stop(options, watchdog.token());
  const LoadedHarness loaded = LoadFor(options, artifacts);
  if (!options.exact_artifact_path.empty())
    state::CheckExactPath(options.exact_artifact_path, loaded.harness);
  size_t done = 0;
  bool failed = false;
  for (const analysis::Artifact& artifact : artifacts) {
    if (done > 0 && stop.stopped()) break;
    ++done;
    try {
      if (artifact.fatal)
        throw InputError("{} ends the process that runs it, so it is left as it is.",
                         artifact.file.string());
      MinimizeOne(options, loaded.harness, artifact.file, stop);
    } catch (const InputError& error) {
      output::Say("ERROR: {}", error.what());
      failed = true;
    }
  }
  if (done < artifacts.size())
    output::Say("WARNING: there was time for only {} of {}.", Grouped(done),
                Count(artifacts.size(), "artifact"));
  if (watchdog.reason() == supervise::Watchdog::Reason::kInterrupted)
    return config::kExitInterrupted;
  return failed ? config::kExitBadInput : 0;
}

}  // namespace dxp::inline cli
