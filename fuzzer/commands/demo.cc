#include "harnesses/demo/demo.h"

#include "fuzzer/commands/commands.h"
#include "fuzzer/report/console.h"

namespace dxp {

Options PrepareDemo(Options options) {
  if (!options.paths.empty() || !options.models.empty()) {
    throw InputError("-demo brings its own corpus and models. Name none.");
  }
  const Path folder = options.demo;
  const DemoFiles files = LayOutDemo(folder);
  options.models.assign(files.models.begin(), files.models.end());
  options.paths = {folder / "corpus", files.seeds};
  if (options.labels.empty() && options.seed_inputs.empty() && options.oracle.empty())
    options.labels = {folder / "labels.txt"};
  if (options.artifact_prefix.empty()) options.artifact_prefix = folder / "findings" / "";
  if (options.runs < 0 && options.max_total_time == 0) options.max_total_time = 5;
  Say("INFO: the demo's models and seeds are in {}; README.txt there says what they are.",
      folder.string());
  return options;
}

}  // namespace dxp
