#include "fuzzer/commands/setup.h"

#include "fuzzer/report/console.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/file/harness_file.h"

namespace dxp {

namespace {

void SetOracle(const Options& options, HarnessSpec& spec) {
  OracleSpec& oracle = spec.oracle;
  oracle.min_margin = static_cast<float>(options.min_margin);
  if (options.tolerance) oracle.tolerance = options.tolerance;
  if (options.top_k > 0) oracle.top_k = options.top_k;
  if (!options.oracle.empty()) {
    oracle.name = options.oracle;
    oracle.chosen = true;
  } else if (options.top_k > 0 && oracle.name == OracleSpec().name) {
    oracle.name = "topk";
  }
  oracle.chosen |= !options.labels.empty();
  if (oracle.tolerance && !oracle.is_open() &&
      (oracle.name == "topk" || MakeOracle(oracle)->reads() == Oracle::Reads::kLabels)) {
    throw InputError(
        "the oracle {} compares labels, and has no tolerance. Use -min_margin, or "
        "-oracle=regression.",
        oracle.name);
  }
  if (oracle.name != "fairness") return;
  if (!spec.constraints.empty() && spec.constraints != std::vector<std::string>{"protected"}) {
    throw InputError(
        "-oracle=fairness changes only protected columns. Name no constraint, or use "
        "-oracle=label.");
  }
  spec.constraints = {"protected"};
}

}  // namespace

HarnessSpec SpecOf(const Options& options) {
  HarnessSpec spec = options.harness.empty() ? HarnessSpec() : ReadHarness(options.harness);
  if (!options.models.empty()) ChooseModels(options.models, spec);
  if (spec.models.empty())
    throw InputError("name the models to compare: -models=a.onnx,b.onnx. -help says more.");
  NameModels(spec.models);
  for (ModelSpec& model : spec.models) {
    model.every_position = options.neurons == "positions";
    if (options.scale) model.preprocessing.scale = options.scale;
    if (!options.mean.empty()) model.preprocessing.mean = options.mean;
    if (!options.std.empty()) model.preprocessing.std = options.std;
  }
  if (!options.features.empty()) spec.input.features = options.features;
  if (!options.range.empty()) spec.input.range = options.range;
  if (!options.constraints.empty()) spec.constraints = options.constraints;
  SetOracle(options, spec);
  // A bound without a choice of constraints, as in -light=20, is that choice.
  const bool chosen = !spec.constraints.empty();
  for (const auto& [name, bound] : options.bounds) {
    spec.bounds[name] = bound;
    if (std::ranges::count(NamedBounds(), name) > 0) continue;
    if (!chosen) {
      spec.constraints.push_back(name);
    } else if (std::ranges::count(spec.constraints, name) == 0) {
      Say("WARNING: -{0} has no effect, since {0} is not among the constraints.", name);
    }
  }
  return spec;
}

SeedSources SourcesOf(const Options& options) {
  SeedSources sources{{options.seed_inputs.begin(), options.seed_inputs.end()}, options.paths};
  if (options.max_seeds > 0) sources.max_seeds = options.max_seeds;
  std::error_code unknown;
  const bool has_others = sources.paths.size() + sources.data_sets.size() > 1;
  if (!sources.paths.empty() && has_others && !std::filesystem::exists(sources.paths[0], unknown)) {
    sources.paths.erase(sources.paths.begin());
  }
  return sources;
}

LoadedHarness Load(const Options& options) {
  return LoadHarness(SpecOf(options), SourcesOf(options), {options.device, Console()});
}

}  // namespace dxp
