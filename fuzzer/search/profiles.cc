#include "fuzzer/search/profiles.h"

#include "corpus/base/text.h"
#include "fuzzer/report/progress_bar.h"
#include "fuzzer/search/batches.h"
#include "fuzzer/search/judge.h"
#include "fuzzer/search/stored_profile.h"

namespace dxp {
namespace {

std::vector<Profile> MeasureProfiles(const Campaign& campaign, const Messages& messages) {
  const Options& options = campaign.options;
  const Harness& harness = campaign.harness;
  const Space& space = harness.space;
  InputSpec spec;
  if (space.kind == InputKind::kImage) spec.size = {space.shape[0], space.shape[1]};
  const SeedSources sources{.data_sets = {options.profile.begin(), options.profile.end()},
                            .memory = SeedMemory(options) / 4};
  LoadedSeeds data = space.codec ? LoadSeeds(sources, space, messages)
                                 : LoadSeeds(sources, harness.consumers, spec, messages);
  if (data.space.shape != space.shape) {
    throw InputError("-profile={} holds inputs of {}, but the seeds are {}.", options.profile[0],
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
    std::ranges::move(sample.shelved, std::back_inserter(inputs));
  }
  std::erase_if(inputs, [&](const RootRef& input) { return campaign.watch.Bars(input.hash()); });
  ProgressBar bar("Measuring ranges");
  ForEachBatch(
      inputs.size(), campaign.batch,
      [&](size_t first, size_t count) {
        return RunRoots(campaign, std::span(inputs).subspan(first, count), Taps::kNeurons);
      },
      [&](size_t /*first*/, const Examined& examined) {
        for (size_t model = 0; model < profiles.size(); ++model) {
          const Matrix& neurons = examined[model].neurons;
          for (size_t row = 0; row < neurons.rows(); ++row) profiles[model].Widen(neurons[row]);
        }
        measured += examined[0].scores.rows();
        bar.Show(measured, inputs.size());
      },
      [&] { return campaign.watch.stopped(); });
  messages.info(fmt::format("neuron ranges come from {} in {}.", Count(measured, "input"),
                            fmt::join(options.profile, ", ")));
  return profiles;
}

}  // namespace

std::vector<Profile> SettleProfiles(const Campaign& campaign, std::vector<Profile> of_seeds,
                                    const Messages& messages) {
  const Options& options = campaign.options;
  if (options.coverage.empty()) return of_seeds;
  const bool given = !options.profile.empty();
  std::vector<Profile> profiles = given ? MeasureProfiles(campaign, messages) : std::move(of_seeds);
  std::set<std::string> sources;
  std::vector<size_t> fresh;
  for (size_t model = 0; model < profiles.size(); ++model) {
    const ModelInfo& info = campaign.harness.models[model]->info();
    if (info.neurons == 0) continue;
    if (auto stored = given ? std::nullopt : LoadProfile(campaign.state, info, messages)) {
      profiles[model] = std::move(*stored);
      sources.insert("the profile stored in " + campaign.state.string());
      continue;
    }
    if (!given) sources.insert("the seeds, whose own SNAC is therefore 0");
    fresh.push_back(model);
  }
  const bool stores = !options.dry() || options.store_ranges;
  if (!campaign.state.empty() && stores && !campaign.watch.stopped()) {
    for (const size_t model : fresh)
      SaveProfile(campaign.state, campaign.harness.models[model]->info(), given, profiles[model]);
  }
  if (!sources.empty()) {
    messages.info(
        fmt::format("neuron ranges come from {}; -profile=PATH takes them from other data.",
                    fmt::join(sources, " and ")));
  }
  return profiles;
}

FeatureMap MapOf(const Options& options, const Harness& harness, std::vector<Profile> profiles) {
  for (size_t model = 0; model < profiles.size(); ++model) {
    for (const Layer& layer : harness.models[model]->info().layers)
      profiles[model].layers.push_back(layer.size);
  }
  try {
    return {profiles,
            options.coverage,
            {static_cast<float>(options.nc_threshold), options.kmnc_k, options.tknc_k}};
  } catch (const std::invalid_argument& error) {
    throw InputError("-coverage: {}", error.what());
  }
}

}  // namespace dxp
