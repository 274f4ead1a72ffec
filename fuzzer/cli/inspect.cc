#include "harnesses/inspect.h"

#include "corpus/base/text.h"
#include "fuzzer/cli/commands.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/output/console.h"
#include "harnesses/file/template.h"

namespace dxp {

int InspectModels(const Options& options) {
  for (const Inspection& inspection : Inspect(SpecOf(options), SourcesOf(options), Console())) {
    fmt::print("{}\n", Describe(inspection));
  }
  return 0;
}

int InitHarness(const Options& options) {
  const Path file = options.init_harness;
  std::error_code unknown;
  if (std::filesystem::exists(file, unknown)) {
    throw InputError("{} exists, and is left as it is. Name another file.", file.string());
  }
  const HarnessSpec spec = SpecOf(options);
  const std::vector<Inspection> models = Inspect(spec, SourcesOf(options), Console());
  CreateFolder(file.parent_path());
  WriteFile(file, HarnessTemplate(spec, models, std::filesystem::absolute(file).parent_path()));
  Say("Wrote {}. Edit it, and run: dxp-fuzz CORPUS SEEDS {}", file.string(),
      ShellWord("-harness=" + file.string()));
  return 0;
}

}  // namespace dxp
