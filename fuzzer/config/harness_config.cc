
#include "fuzzer/config/harness_config.h"

#include "harnesses/constraints.h"
#include "harnesses/file/harness_file.h"
#include "harnesses/file/preprocess_config.h"

namespace dxp::config {
namespace {

void SetOracle(const HarnessConfig& config, HarnessSpec& spec) {
  OracleSpec& oracle = spec.oracle;
  oracle.min_margin = static_cast<float>(config.min_margin);
  if (config.tolerance) oracle.tolerance = config.tolerance;
  if (config.confidence) oracle.confidence = config.confidence;
  if (oracle.confidence >= 1)
    throw InputError("the confidence is a probability, and must be below 1.");
  if (config.top_k > 0) oracle.top_k = config.top_k;
  if (!config.oracle.empty()) {
    oracle.name = config.oracle;
    oracle.chosen = true;
  } else if (config.top_k > 0 && oracle.name == OracleSpec().name) {
    oracle.name = "topk";
  }
  oracle.chosen |= config.labelled;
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

HarnessSpec SpecOf(const HarnessConfig& config, const Messages& messages) {
  HarnessSpec spec = config.harness.empty() ? HarnessSpec() : ReadHarness(config.harness);
  if (!config.models.empty()) ChooseModels(config.models, spec);
  if (spec.models.empty())
    throw InputError("name the models to compare: -models=a.onnx,b.onnx. -help says more.");
  NameModels(spec.models);
  for (ModelSpec& model : spec.models) {
    model.every_position = config.neurons == "positions";
    if (!config.preprocess.empty()) ReadPreprocessConfig(config.preprocess, model.preprocessing);
    if (config.scale) model.preprocessing.scale = config.scale;
    if (!config.mean.empty()) model.preprocessing.mean = config.mean;
    if (!config.std.empty()) model.preprocessing.std = config.std;
  }
  // A preset's size is a guess, where the config knows.
  if (!spec.models[0].preprocessing.resize.empty() && FindPreset(config.harness) != nullptr)
    spec.input.size.clear();
  if (!config.features.empty()) spec.input.features = config.features;
  if (!config.tokenizer.empty()) spec.input.tokenizer = config.tokenizer;
  if (!config.synonyms.empty()) spec.input.synonyms = config.synonyms;
  if (config.sample_rate > 0) spec.input.rate = config.sample_rate;
  if (!config.range.empty()) spec.input.range = config.range;
  if (!config.constraints.empty()) spec.constraints = config.constraints;
  SetOracle(config, spec);
  // A bound without a choice of constraints, as in -light=20, is that choice.
  const bool chosen = !spec.constraints.empty();
  for (const auto& [name, bound] : config.bounds) {
    spec.bounds[name] = bound;
    if (std::ranges::count(NamedBounds(), name) > 0) continue;
    if (!chosen) {
      spec.constraints.push_back(name);
    } else if (std::ranges::count(spec.constraints, name) == 0) {
      messages.warning(
          fmt::format("-{0} has no effect, since {0} is not among the constraints.", name));
    }
  }
  return spec;
}

SeedSources SourcesOf(const SeedConfig& config) {
  SeedSources sources{{config.seed_inputs.begin(), config.seed_inputs.end()}, config.paths};
  if (config.max_seeds > 0) sources.max_seeds = config.max_seeds;
  const bool has_others = sources.paths.size() + sources.data_sets.size() > 1;
  if (!sources.paths.empty() && has_others && !Exists(sources.paths[0])) {
    sources.paths.erase(sources.paths.begin());
  }
  return sources;
}

}  // namespace dxp::config
