
#include "fuzzer/engine/progress.h"

#include "corpus/base/hash.h"
#include "fuzzer/engine/campaign.h"

namespace dxp::engine {
namespace {

using Source = state::StoredProgress::Source;

// The ledger of all searches on each seed, with its least distance from a finding.
constexpr const char* kSeedLedger = "seed";

std::string KeyOf(const Campaign& campaign, const std::vector<Profile>& profiles) {
  const config::CoverageConfig& config = campaign.config.coverage;
  const Harness& harness = campaign.harness;
  std::string text = fmt::format("{} {} {} {}", fmt::join(config.criteria, ","),
                                 config.nc_threshold, config.kmnc_k, harness.oracle->Describe());
  if (std::ranges::count(config.criteria, "tknc") > 0) text += fmt::format(" {}", config.tknc_k);
  for (const auto& constraint : harness.constraints) text += ' ' + constraint->Describe();
  for (size_t model = 0; model < profiles.size(); ++model) {
    const ModelInfo& info = harness.models[model]->info();
    text += fmt::format(" {} {} {} {}", info.hash, ToLine(Json(info.options)), info.input,
                        harness.consumers[model].spec.output);
    for (const Layer& layer : info.layers) text += fmt::format(" {}:{}", layer.name, layer.size);
    if (!config.criteria.empty())
      text += fmt::format(" {} {}", Hash(profiles[model].low), Hash(profiles[model].high));
  }
  return Hex(Hash(text));
}

// A path may tell who the user is, so a file outside the corpus folder is known by a hash of it.
std::string NameOutside(const Path& absolute) { return "../" + Hex(Hash(absolute.native())); }

std::string NameOf(const Entry& entry, const std::string& folder_and_slash) {
  const std::string& path = entry.file.native();
  if (path.starts_with(folder_and_slash)) return path.substr(folder_and_slash.size());
  return NameOutside(std::filesystem::absolute(entry.file));
}

using Named = std::unordered_multimap<std::string, Entry*>;

// Whether the user has taken away an entry that the coverage counts. One that a campaign retired is
// no longer in its journal, which is read last since other shards may be retiring entries now.
bool HasLostEntries(const state::StoredProgress& stored, const Named& loaded, const Path& folder) {
  std::vector<std::string> missing;
  for (const state::StoredProgress::Entry& entry : stored.entries) {
    if (loaded.contains(entry.name)) continue;
    if (entry.source == Source::kUser) return true;
    if (!Exists(folder / entry.name)) missing.push_back(entry.name);
  }
  if (missing.empty()) return false;
  const std::set<std::string> created = CreatedNames(folder);
  return std::ranges::any_of(missing, [&](const auto& name) { return created.contains(name); });
}

void TakeEffort(const std::vector<state::StoredProgress>& shards, Campaign& campaign) {
  Effort& effort = *campaign.effort;
  for (const state::StoredProgress& shard : shards) {
    for (const auto& [name, ledger] : shard.effort) {
      Ledger& joined = effort[name];
      for (const auto& [subject, tries] : ledger) {
        Tries& all = joined[subject];
        all = {std::max(all.count, tries.count), std::max(all.signs, tries.signs),
               std::min(all.best, tries.best)};
      }
    }
  }
  for (const auto& [hash, tries] : effort[kSeedLedger]) {
    const auto place = campaign.places.find(hash);
    if (place == campaign.places.end()) continue;
    Seed& seed = campaign.corpus.seeds()[place->second];
    seed.searches = tries.count;
    seed.distance = std::min(seed.distance, tries.best);
  }
}

// Calls `visit(stored, entry)` for each entry that a shard lists, and that has been loaded.
template <typename Visit>
void ForEachListed(const std::vector<state::StoredProgress>& shards, const Named& loaded,
                   const Visit& visit) {
  for (const state::StoredProgress& shard : shards) {
    for (const state::StoredProgress::Entry& stored : shard.entries) {
      if (const auto found = loaded.find(stored.name); found != loaded.end())
        visit(stored, *found->second);
    }
  }
}

}  // namespace

std::vector<state::StoredProgress> Progress::Read(const Campaign& campaign,
                                                  const Messages& messages) const {
  std::vector<state::StoredProgress> shards;
  for (const Path& file : campaign.workdir.AllProgress(key_)) {
    if (auto stored = state::ReadProgress(file, campaign.coverage.seen.words().size(), messages))
      shards.push_back(std::move(*stored));
  }
  return shards;
}

void Progress::Resume(Campaign& campaign, const std::vector<Profile>& profiles, uint64_t sources,
                      std::vector<Entry>& entries) {
  const std::optional<Store>& store = campaign.corpus.store();
  // The neighbours of ann are not stored, so every entry must run again.
  if (!store || campaign.config.coverage.ann) return;
  key_ = KeyOf(campaign, profiles);
  sources_ = Hex(sources);
  Named loaded;
  const std::string start = store->folder() / "";
  for (Entry& entry : entries) {
    const std::string& name = loaded.emplace(NameOf(entry, start), &entry)->first;
    if (!store->Owns(entry.file) && Exists(entry.file)) of_user_.insert(name);
  }
  std::vector<state::StoredProgress> shards = Read(campaign, campaign.messages);
  // Version 0.2.0 named the files outside the corpus folder by their absolute paths.
  for (state::StoredProgress& shard : shards) {
    for (state::StoredProgress::Entry& entry : shard.entries) {
      if (entry.name.starts_with('/')) entry.name = NameOutside(entry.name);
    }
  }
  // The ranges of a first run that was stopped are not frozen, so its key will never come again.
  if (shards.empty() && campaign.stop.stopped()) key_.clear();
  if (shards.empty()) return;
  TakeEffort(shards, campaign);
  ForEachListed(shards, loaded, [](const state::StoredProgress::Entry& stored, Entry& entry) {
    entry.features = std::max(entry.features, stored.features);
    entry.native |= stored.source == Source::kNative;
  });

  epoch_ = std::ranges::max_element(shards, {}, &state::StoredProgress::epoch)->epoch;
  std::erase_if(shards, [&](const state::StoredProgress& shard) { return shard.epoch < epoch_; });
  if (std::ranges::any_of(shards, [&](const state::StoredProgress& shard) {
        return shard.sources != sources_ || HasLostEntries(shard, loaded, store->folder());
      })) {
    campaign.messages.info("the seeds or the corpus have changed, so coverage is measured again.");
    ++epoch_;
    return;
  }
  campaign.messages.info("coverage and the effort spent so far come from " +
                         campaign.workdir.state().string() + ".");
  for (const state::StoredProgress& shard : shards) {
    campaign.coverage.seen.Unite(shard.seen);
    campaign.coverage.seen_by_seeds.Unite(shard.seen_by_seeds);
    campaign.coverage.thinned = std::max(campaign.coverage.thinned, shard.thinned);
    seeds_covered_ = std::max(seeds_covered_, shard.seeds);
  }
  // Any other entry might be a finding, which a new log should get.
  ForEachListed(shards, loaded, [&](const state::StoredProgress::Entry& /*stored*/, Entry& entry) {
    if (!entry.native || !entry.input) return;
    const auto place = campaign.places.find(entry.input->origin.root->hash);
    if (place != campaign.places.end()) campaign.corpus.Adopt(place->second, std::move(entry));
  });
  std::erase_if(entries, [](const Entry& entry) { return !entry.input; });
}

void Progress::Join(Campaign& campaign) const {
  if (key_.empty()) return;
  for (const state::StoredProgress& shard : Read(campaign, {})) {
    if (shard.epoch == epoch_ && shard.sources == sources_)
      campaign.coverage.seen.Unite(shard.seen);
  }
}

void Progress::Save(const Campaign& campaign) const {
  const std::optional<Store>& store = campaign.corpus.store();
  if (!store || key_.empty()) return;
  state::StoredProgress stored{epoch_,
                               sources_,
                               seeds_covered_,
                               campaign.coverage.thinned,
                               campaign.coverage.seen.words(),
                               campaign.coverage.seen_by_seeds.words(),
                               {},
                               *campaign.effort};
  Ledger& searches = stored.effort[kSeedLedger];
  const std::string start = store->folder() / "";
  for (const Seed& seed : campaign.corpus.seeds()) {
    if (seed.searches > 0) searches[seed.root.hash()] = {seed.searches, 0, seed.distance};
    for (const Entry& entry : seed.entries) {
      const std::string name = NameOf(entry, start);
      const Source kept = entry.native ? Source::kNative : Source::kCampaign;
      stored.entries.push_back(
          {name, entry.features, of_user_.contains(name) ? Source::kUser : kept});
    }
  }
  state::WriteProgress(campaign.workdir.Progress(key_, store->lease().suffix()), stored);
}

}  // namespace dxp::engine
