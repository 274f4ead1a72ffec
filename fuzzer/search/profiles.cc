#include "fuzzer/search/profiles.h"

#include "corpus/formats/npy.h"
#include "corpus/hash.h"
#include "corpus/text.h"
#include "fuzzer/search/batches.h"
#include "fuzzer/search/examine.h"

namespace dxp {
namespace {

Path PathOf(const Path& state, const ModelInfo& model) {
  std::string key = Hex(model.hash) + model.input;
  for (const Layer& layer : model.layers) key += fmt::format(" {}:{}", layer.name, layer.size);
  return state / fmt::format("profile-{}.npy", Hex(Hash(key)));
}

// A damaged one is no loss, since it can be measured again.
std::optional<Profile> LoadProfile(const Path& state, const ModelInfo& model,
                                   const Messages& messages) {
  const Path path = PathOf(state, model);
  std::error_code unknown;
  if (state.empty() || !std::filesystem::exists(path, unknown)) return std::nullopt;
  try {
    const NpyArray array = DecodeNpy(ReadFile(path), path.string());
    if (array.shape != Shape{2, model.neurons})
      throw InputError("{} has the wrong shape.", path.string());
    Profile profile;
    profile.low.assign(array.values.begin(), array.values.begin() + model.neurons);
    profile.high.assign(array.values.begin() + model.neurons, array.values.end());
    return profile;
  } catch (const InputError& error) {
    messages.warning(std::string(error.what()) + " The ranges are measured again.");
    return std::nullopt;
  }
}

void SaveProfile(const Path& state, const ModelInfo& model, const Profile& profile) {
  Values values = profile.low;
  values.insert(values.end(), profile.high.begin(), profile.high.end());
  WriteFile(PathOf(state, model), EncodeNpy({2, model.neurons}, values, "float32"));
}

std::vector<Profile> MeasureProfiles(const Campaign& campaign, const Messages& messages) {
  const Options& options = campaign.options;
  const Harness& harness = campaign.harness;
  const Space& space = harness.space;
  InputSpec spec;
  if (space.kind == InputKind::kImage) spec.size = {space.shape[0], space.shape[1]};
  const SeedSources sources{.data_sets = {options.profile.begin(), options.profile.end()}};
  const LoadedSeeds data = space.codec ? LoadSeeds(sources, space, messages)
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
  ForEachBatch(
      data.samples.size(), campaign.batch,
      [&](size_t first, size_t count) {
        Request request{.taps = Taps::kNeurons};
        for (size_t i = 0; i < count; ++i)
          request.inputs.emplace_back(data.samples[first + i].values);
        const Watch::Call call(campaign.watch);
        return Examine(harness, request);
      },
      [&](size_t /*first*/, const Examined& examined) {
        for (size_t model = 0; model < profiles.size(); ++model) {
          const Matrix& neurons = examined[model].neurons;
          for (size_t row = 0; row < neurons.rows(); ++row) profiles[model].Widen(neurons[row]);
        }
        measured += examined[0].scores.rows();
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
  if (!campaign.state.empty() && !options.dry() && !campaign.watch.stopped()) {
    for (const size_t model : fresh)
      SaveProfile(campaign.state, campaign.harness.models[model]->info(), profiles[model]);
  }
  if (!sources.empty()) {
    messages.info(
        fmt::format("neuron ranges come from {}; -profile=PATH takes them from other data.",
                    fmt::join(sources, " and ")));
  }
  return profiles;
}

}  // namespace dxp
