
#include "fuzzer/engine/entries.h"

#include "corpus/base/hash.h"

namespace dxp::engine {
namespace {

// A smaller corpus is no burden.
constexpr size_t kLeastToThin = 1024;

size_t PlaceOf(const Campaign& campaign, const Entry& entry) {
  return campaign.places.at(entry.input->origin.root->hash);
}

// Late entries were kept for a few rare features, and reach the common ones of early entries too,
// so they come first. Only this shard's count, or two shards could each rely on the other's.
std::vector<Entry> InOrderOfKeeping(const Corpus& corpus) {
  std::vector<Entry> entries;
  for (const size_t seed : corpus.Searched())
    std::ranges::copy(corpus.seeds()[seed].entries, std::back_inserter(entries));
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    return std::pair(entry.native && corpus.MayRetire(entry), entry.features);
  });
  return entries;
}

void RetireIfOurs(const Entry& entry, Campaign& campaign) {
  const size_t place = PlaceOf(campaign, entry);
  const Seed& seed = campaign.corpus.seeds()[place];
  const bool holds_the_seed = seed.carried && seed.entries.size() == 1;
  if (!entry.native || !campaign.corpus.MayRetire(entry) || holds_the_seed) return;
  const auto at = std::ranges::find(seed.entries, entry.input, &Entry::input);
  campaign.corpus.Retire(place, at - seed.entries.begin());
  ++campaign.counters.entries_retired;
}

constexpr double kShareOfTime = 0.02;

uint64_t KeyOf(const Path& file) { return Hash(file.native()); }

}  // namespace

size_t DropUnusable(const Campaign& campaign, std::vector<Entry>& entries) {
  std::erase_if(entries, [&](const Entry& entry) {
    return !campaign.places.contains(entry.input->origin.root->hash) ||
           campaign.config.skips.SkipsInput(Hash(entry.input->values));
  });
  return std::erase_if(entries, [&](const Entry& entry) {
    return campaign.config.limits.runs != 0 && !campaign.harness.RegionOf(*entry.input);
  });
}

void Adopt(std::vector<Entry> entries, Campaign& campaign,
           const std::function<void(size_t, size_t)>& progress) {
  std::vector<Feature> features;
  const auto take = [&](Entry entry, const JudgedBatch& judged, size_t row) {
    const size_t place = PlaceOf(campaign, entry);
    const Seed& seed = campaign.corpus.seeds()[place];
    const auto doubt = judged.doubtful.find(row);
    if (doubt != judged.doubtful.end() && doubt->second.holds() &&
        campaign.config.store.shard.Holds(seed.root.hash())) {
      campaign.Record(place, doubt->second);
    }
    FeaturesOf(judged.outputs, row, campaign.coverage.features, features);
    entry.features = std::max(entry.features,
                              campaign.coverage.seen.Add(features) +
                                  campaign.coverage.AddNeighbours(ScoresOf(judged.outputs, row)));
    campaign.corpus.Adopt(place, std::move(entry));
  };
  campaign.runner.ForEachBatch(
      entries.size(),
      [&](size_t first, size_t count) {
        const auto batch = std::span(entries).subspan(first, count);
        std::vector<Reference> seeds;
        for (const Entry& entry : batch) {
          const Seed& seed = campaign.corpus.seeds()[PlaceOf(campaign, entry)];
          seeds.push_back({seed.label, seed.outputs});
        }
        return campaign.runner.Judge(InputsOf(batch), seeds);
      },
      [&](size_t first, const JudgedBatch& judged) {
        const size_t rows = judged.outputs[0].scores.rows();
        for (size_t row = 0; row < rows; ++row) take(entries[first + row], judged, row);
        progress(first + rows, entries.size());
      });
}

void ThinIfDue(Campaign& campaign) {
  const size_t due =
      std::max(kLeastToThin, campaign.coverage.thinned + (campaign.coverage.thinned / 2));
  if (campaign.corpus.entries() < due || campaign.coverage.features.size() == 0 ||
      campaign.config.coverage.ann)
    return;
  const std::vector<Entry> entries = InOrderOfKeeping(campaign.corpus);
  Bitmap reached = campaign.coverage.seen_by_seeds;
  std::vector<Feature> features;
  campaign.runner.ForEachBatch(
      entries.size(),
      [&](size_t first, size_t count) {
        return campaign.runner.Run(InputsOf(std::span(entries).subspan(first, count)),
                                   Taps::kNeurons);
      },
      [&](size_t first, const BatchOutputs& outputs) {
        for (size_t row = 0; row < outputs[0].scores.rows(); ++row) {
          FeaturesOf(outputs, row, campaign.coverage.features, features);
          if (reached.Add(features) == 0) RetireIfOurs(entries[first + row], campaign);
        }
      });
  if (!campaign.stop.stopped()) campaign.coverage.thinned = campaign.corpus.entries();
}

Reloader::Reloader(Campaign& campaign, const std::vector<Sample>& samples)
    : campaign_(campaign), throttle_(kShareOfTime, campaign.config.search.reload) {
  if (!campaign.corpus.store()) return;
  for (const Sample& sample : samples) met_.insert(KeyOf(sample.file));
  // A file that is older than the run was seen while the seeds loaded, and left out on purpose.
  using Clock = std::filesystem::file_time_type::clock;
  const auto start = Clock::now() - std::chrono::duration<double>(campaign.stop.Seconds());
  for (const Path& file : ListFiles(campaign.workdir.corpus())) {
    std::error_code gone;
    if (last_write_time(file, gone) < start) met_.insert(KeyOf(file));
  }
}

void Reloader::ReloadIfDue() {
  if (campaign_.corpus.store() && campaign_.config.search.reload > 0)
    throttle_.IfDue([&] { Reload(); });
}

void Reloader::Reload() {
  campaign_.findings.Refresh();
  const std::vector<Path> files = ListFiles(campaign_.workdir.corpus());
  std::unordered_set<uint64_t> listed;
  for (const Path& file : files) listed.insert(KeyOf(file));
  campaign_.corpus.Forget([&](const Entry& entry) {
    const uint64_t key = KeyOf(entry.file);
    if (!listed.contains(key)) return met_.contains(key);
    met_.insert(key);
    return false;
  });
  std::vector<Entry> entries;
  for (const Path& file : files) {
    // The artifact prefix may lie in the corpus folder.
    const bool artifact = state::RoleOf(file) != state::FileRole::kOther;
    if (!met_.contains(KeyOf(file)) && !artifact) Read(file, entries);
  }
  met_ = std::move(listed);

  DropUnusable(campaign_, entries);
  for (const Entry& entry : entries) campaign_.layer_checks.Queue({entry.input});
  Adopt(std::move(entries), campaign_, [](size_t, size_t) {});
}

void Reloader::Read(const Path& file, std::vector<Entry>& entries) {
  Input input;
  try {
    input = campaign_.harness.Read(file);
  } catch (const InputError&) {
    return;  // It has gone again, or is no input. The next start says so.
  }
  const auto place = campaign_.places.find(input.origin.root->hash);
  if (place == campaign_.places.end()) {
    if (input.origin.rule.constraint == "none" && !std::exchange(told_of_seeds_, true))
      campaign_.messages.info(
          fmt::format("new seeds, such as {}, are taken up at the next start.", file.string()));
    return;
  }
  if (input.values == input.origin.root->values) return;
  input.origin.root = campaign_.corpus.seeds()[place->second].root;
  std::error_code gone;
  const size_t bytes = std::filesystem::file_size(file, gone);
  if (!gone) entries.push_back({std::make_shared<Input>(std::move(input)), file, bytes});
}

}  // namespace dxp::engine
