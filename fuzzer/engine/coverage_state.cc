
#include "fuzzer/engine/coverage_state.h"

#include "corpus/base/text.h"
#include "fuzzer/state/stored_coverage.h"

namespace dxp::engine {
namespace {

std::vector<Profile> MeasureRanges(const Runner& runner, const config::CampaignConfig& config,
                                   const Messages& messages) {
  const std::vector<std::string>& files = config.coverage.profile;
  const Harness& harness = runner.harness;
  const Space& space = harness.space;
  InputSpec spec;
  if (space.kind == InputKind::kImage) spec.size = {space.shape[0], space.shape[1]};
  const SeedSources sources{.data_sets = {files.begin(), files.end()},
                            .memory = config.search.seed_memory / 4};
  LoadedSeeds data = space.codec ? LoadSeeds(sources, space, messages)
                                 : LoadSeeds(sources, harness.consumers, spec, messages);
  if (data.space.shape != space.shape) {
    throw InputError("-profile={} holds inputs of {}, but the seeds are {}.", files[0],
                     Describe(data.space.kind, data.space.shape),
                     Describe(space.kind, space.shape));
  }
  std::vector<Profile> profiles;
  profiles.reserve(harness.models.size());
  for (const auto& model : harness.models) profiles.emplace_back(model->info().neurons);
  size_t measured = 0;
  std::vector<RootRef> inputs;
  for (Sample& sample : data.samples) {
    inputs.emplace_back(MakeRoot(std::move(sample.values), ""));
    std::ranges::move(sample.spilled, std::back_inserter(inputs));
  }
  std::erase_if(inputs,
                [&](const RootRef& input) { return runner.skips.SkipsInput(input.hash()); });
  runner.ForEachBatch(
      inputs.size(),
      [&](size_t first, size_t count) {
        return runner.Run(InputsOf(std::span(inputs).subspan(first, count)), Taps::kNeurons);
      },
      [&](size_t /*first*/, const BatchOutputs& outputs) {
        for (size_t model = 0; model < profiles.size(); ++model) {
          const Matrix& neurons = outputs[model].neurons;
          for (size_t row = 0; row < neurons.rows(); ++row) profiles[model].Widen(neurons[row]);
        }
        measured += outputs[0].scores.rows();
        messages.progress("Measuring ranges", measured, inputs.size());
      });
  messages.info(fmt::format("neuron ranges come from {} in {}.", Count(measured, "input"),
                            fmt::join(files, ", ")));
  return profiles;
}

}  // namespace

std::vector<Profile> SettleRanges(const Runner& runner, const config::CampaignConfig& config,
                                  std::vector<Profile> of_seeds, const Messages& messages) {
  const state::Workdir workdir("", config.store.corpus);
  if (config.coverage.criteria.empty()) return of_seeds;
  const bool given = !config.coverage.profile.empty();
  std::vector<Profile> profiles =
      given ? MeasureRanges(runner, config, messages) : std::move(of_seeds);
  std::set<std::string> sources;
  std::vector<size_t> fresh;
  for (size_t model = 0; model < profiles.size(); ++model) {
    const ModelInfo& info = runner.harness.models[model]->info();
    if (info.neurons == 0) continue;
    if (auto stored = given ? std::nullopt : state::LoadRanges(workdir, info, messages)) {
      profiles[model] = std::move(*stored);
      sources.insert("the profile stored in " + workdir.state().string());
      continue;
    }
    if (!given) sources.insert("the seeds, whose own SNAC is therefore 0");
    fresh.push_back(model);
  }
  const bool stores = !config.store.read_only || config.coverage.store_ranges;
  if (!workdir.state().empty() && stores && !runner.stop.stopped()) {
    for (const size_t model : fresh)
      state::SaveRanges(workdir, runner.harness.models[model]->info(), given, profiles[model]);
  }
  if (!sources.empty()) {
    messages.info(
        fmt::format("neuron ranges come from {}; -profile=PATH takes them from other data.",
                    fmt::join(sources, " and ")));
  }
  return profiles;
}

FeatureMap MapOf(const config::CoverageConfig& config, const Harness& harness,
                 std::vector<Profile> profiles) {
  for (size_t model = 0; model < profiles.size(); ++model) {
    for (const Layer& layer : harness.models[model]->info().layers)
      profiles[model].layers.push_back(layer.size);
  }
  try {
    return {profiles,
            config.criteria,
            {static_cast<float>(config.nc_threshold), config.kmnc_k, config.tknc_k}};
  } catch (const std::invalid_argument& error) {
    throw InputError("-coverage: {}", error.what());
  }
}

size_t CoverageState::AddNeighbours(const Matrix& scores) {
  size_t added = 0;
  for (size_t model = 0; model < neighbours.size(); ++model)
    added += neighbours[model].Add(scores[model]) ? 1 : 0;
  return added;
}

std::vector<state::CampaignRecord::Coverage> CoverageState::ByLayer(const Harness& harness) const {
  std::vector<state::CampaignRecord::Coverage> all;
  for (const auto& section : features.sections()) {
    const ModelInfo& info = harness.models[section.model]->info();
    const Tally tally = section.Count(seen);
    all.push_back({info.name, section.name, tally.covered, tally.total});
    for (const Layer& layer : info.layers) {
      const Tally part = section.Count(seen, layer.first, layer.size);
      all.back().layers.push_back({layer.name, part.covered, part.total});
    }
  }
  return all;
}

}  // namespace dxp::engine
