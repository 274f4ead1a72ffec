#include "fuzzer/engine/layer_checks.h"

#include "fuzzer/engine/campaign.h"

namespace dxp::engine {

void LayerChecks::Queue(Item item) {
  if (!campaign_.assessor.has_twins()) return;
  // What the search has just found must not wait behind a backlog.
  const auto place = item.input && item.finding ? queue_.begin() : queue_.end();
  queue_.insert(place, std::move(item));
}

void LayerChecks::CheckWitnesses(const std::vector<state::CampaignRecord>& records) {
  Batch batch;
  for (const state::CampaignRecord& record : records) {
    for (const state::ModelVerdict& verdict : record.verdicts) {
      for (const state::VerdictCause& cause : verdict.causes) {
        const Path file = campaign_.workdir.Log().parent_path() / cause.artifact;
        if (campaign_.findings.saved().contains(file) && witnesses_.insert(cause.artifact).second)
          batch.push_back({nullptr, file, true});
      }
    }
  }
  if (campaign_.assessor.has_twins()) Take(Run(batch));
}

void LayerChecks::Resume(const std::vector<state::CampaignRecord>& records) {
  CheckWitnesses(records);
  const auto is_complete = [&](const state::CampaignRecord& record) {
    // A pair that the search showed to be no twins has no witness, and nor has every cause.
    const auto was_compared = [&](const TwinEvidence& twin) {
      return !twin.obstacle.empty() || (twin.model <= record.verdicts.size() &&
                                        !record.verdicts[twin.model - 1].layers.empty());
    };
    const auto has_lost_witness = [](const state::ModelVerdict& verdict) {
      return std::ranges::any_of(verdict.causes,
                                 [](const auto& cause) { return cause.artifact.empty(); }) &&
             verdict.word == state::VerdictWord::kFaulty;
    };
    return std::ranges::none_of(record.verdicts, has_lost_witness) && record.checked_all &&
           record.rule_hash == campaign_.rule_hash &&
           std::ranges::all_of(campaign_.assessor.twins(), was_compared);
  };
  const bool complete = !records.empty() && std::ranges::all_of(records, is_complete);
  std::vector<std::pair<Path, float>> saved(campaign_.findings.saved().begin(),
                                            campaign_.findings.saved().end());
  std::ranges::stable_sort(saved, std::greater(), &std::pair<Path, float>::second);
  for (const auto& [file, margin] : saved) {
    if (!complete || std::isinf(margin)) Queue({nullptr, file, true});
  }
  for (const size_t seed : campaign_.corpus.Searched()) {
    for (const Entry& entry : campaign_.corpus.seeds()[seed].entries) {
      if (!complete || !entry.native) Queue({entry.input});
    }
  }
}

LayerChecks::Batch LayerChecks::NextBatch() {
  constexpr size_t kLeast = 32;
  const size_t batch = campaign_.runner.batch;
  if (queue_.size() < std::min(batch, kLeast)) return {};
  const auto end = queue_.begin() + std::min(queue_.size(), std::max<size_t>(batch, 4));
  Batch next(queue_.begin(), end);
  queue_.erase(queue_.begin(), end);
  return next;
}

Inspection LayerChecks::Run(const Batch& batch) const {
  const Harness& harness = campaign_.harness;
  std::vector<InputPtr> inputs;
  for (const Item& item : batch) {
    try {
      inputs.push_back(item.input ? item.input : std::make_shared<Input>(harness.Read(item.file)));
    } catch (const InputError&) {
      continue;  // The user may delete or move artifacts.
    }
    if (campaign_.config.skips.SkipsInput(InputHash(*inputs.back()))) inputs.pop_back();
  }
  // A large model's runtime is worth another pass only where it has made a finding.
  constexpr double kSmallModel = 1e8;
  const bool runtimes =
      harness.models[0]->info().cost < kSmallModel || std::ranges::any_of(batch, &Item::finding);
  return campaign_.assessor.Inspect(std::move(inputs), {.runtimes = runtimes});
}

void LayerChecks::Take(const Inspection& inspection) {
  campaign_.assessor.Take(inspection, [&](const Input& input) -> std::string {
    const config::StoreConfig& store = campaign_.config.store;
    const bool is_seed = input.values == input.origin.root->values;
    if (store.read_only || !store.exact_artifact_path.empty() ||
        (is_seed && !store.shard.Holds(input.origin.root->hash)))
      return "";
    const ModelCall call(campaign_.runner.monitor, [&] { return WithSeed(input); });
    const Finding finding = ConfirmStored(campaign_.harness, input);
    const std::string name = finding.holds() ? campaign_.findings.RecordWitness(finding) : "";
    witnesses_.insert(name);
    return name;
  });
}

void LayerChecks::Finish() {
  const StopCondition& stop = campaign_.stop;
  const double limit = campaign_.config.limits.max_total_time;
  const double start = stop.Seconds();
  const double deadline = limit > 0 ? std::max(start, limit) + std::max(1.0, limit / 20) : INFINITY;
  size_t done = 0;
  campaign_.runner.ForEachBatch(
      queue_.size(),
      [&](size_t first, size_t count) {
        return Run({queue_.begin() + first, queue_.begin() + first + count});
      },
      [&](size_t first, const Inspection& inspection) {
        Take(inspection);
        done = std::min(first + campaign_.runner.batch, queue_.size());
        campaign_.messages.progress("Checking layers", done, queue_.size());
      },
      [&] { return stop.Seconds() > (stop.cancelled() ? start + 1 : deadline); });
  queue_.erase(queue_.begin(), queue_.begin() + done);
}

std::vector<LayerTarget> LayerChecks::Targets(const std::vector<uint64_t>& measured) const {
  constexpr size_t kMostSeeds = 8;
  std::vector<LayerTarget> targets;
  for (const TwinEvidence& twin : campaign_.assessor.twins()) {
    if (!twin.obstacle.empty()) continue;
    const Readings& readings = twin.readings;
    for (Climb climb : campaign_.harness.Twin(twin.model).climbs()) {
      const auto known = twin.layer_causes.find(climb.checkpoint);
      climb.suspect &= known == twin.layer_causes.end() || known->second.artifact.empty();
      std::vector<std::pair<float, size_t>> ranked;
      for (size_t row = 0; readings.highest.rows() == measured.size() && row < measured.size();
           ++row) {
        const auto place = campaign_.places.find(measured[row]);
        if (place == campaign_.places.end() || !campaign_.config.store.shard.Holds(measured[row]))
          continue;
        const float highest = readings.highest[row][climb.checkpoint];
        const float lowest = readings.lowest[row][climb.checkpoint];
        ranked.emplace_back(climb.way == Climb::Way::kUp     ? -highest
                            : climb.way == Climb::Way::kDown ? lowest
                                                             : std::abs(highest) + std::abs(lowest),
                            place->second);
      }
      std::ranges::sort(ranked);
      LayerTarget& target = targets.emplace_back(static_cast<int>(twin.model), climb);
      std::ranges::copy(ranked | std::views::take(kMostSeeds) | std::views::values,
                        std::back_inserter(target.seeds));
    }
  }
  return targets;
}

}  // namespace dxp::engine
