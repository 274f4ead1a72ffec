#include "corpus/base/error.h"
#include "fuzzer/commands/commands.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/crew.h"

namespace dxp {

int Supervise(const Options& options) {
  if (options.fork > 0 && options.jobs > 0) throw InputError("use -fork or -jobs, not both.");
  if (!options.exact_artifact_path.empty() && options.fork + options.jobs > 1)
    throw InputError("several workers cannot share -exact_artifact_path. Use -artifact_prefix.");
  SpecOf(options);  // A slip is reported once, and not by every worker.

  // A dry run stores nothing, so a successor would die of the same seed.
  if (options.dry()) return RunInWorker(options, Fuzz, [](const Ruling&) { return false; });
  return options.fork > 0 ? RunForked(options, Fuzz) : RunJobs(options, Fuzz);
}

}  // namespace dxp
