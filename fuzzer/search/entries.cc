#include "fuzzer/search/entries.h"

#include "corpus/base/hash.h"
#include "fuzzer/search/batches.h"
#include "fuzzer/search/judge.h"

namespace dxp {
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

}  // namespace

size_t DropUnusable(const Campaign& campaign, std::vector<Entry>& entries) {
  std::erase_if(entries, [&](const Entry& entry) {
    return !campaign.places.contains(entry.input->origin.root->hash) ||
           campaign.watch.Bars(Hash(entry.input->values));
  });
  return std::erase_if(entries, [&](const Entry& entry) {
    return !campaign.options.dry() && !campaign.harness.RegionOf(*entry.input);
  });
}

void Adopt(std::vector<Entry> entries, Campaign& campaign,
           const std::function<void(size_t, size_t)>& progress) {
  std::vector<Feature> features;
  const auto take = [&](Entry entry, const Judged& judged, size_t row) {
    const size_t place = PlaceOf(campaign, entry);
    const Seed& seed = campaign.corpus.seeds()[place];
    const auto doubt = judged.doubtful.find(row);
    if (doubt != judged.doubtful.end() && doubt->second.verdict.is_finding() &&
        campaign.options.shard.Holds(seed.root.hash())) {
      campaign.Record(place, {*entry.input, seed.label, doubt->second});
    }
    FeaturesOf(judged.examined, row, campaign.features, features);
    entry.features =
        std::max(entry.features, campaign.seen.Add(features) +
                                     campaign.AddNeighbours(ScoresOf(judged.examined, row)));
    campaign.corpus.Adopt(place, std::move(entry));
  };
  ForEachBatch(
      entries.size(), campaign.batch,
      [&](size_t first, size_t count) {
        return JudgeEntries(campaign, std::span(entries).subspan(first, count));
      },
      [&](size_t first, const Judged& judged) {
        const size_t rows = judged.examined[0].scores.rows();
        for (size_t row = 0; row < rows; ++row) take(entries[first + row], judged, row);
        progress(first + rows, entries.size());
      },
      [&] { return campaign.watch.stopped(); });
}

void ThinIfDue(Campaign& campaign) {
  const size_t due = std::max(kLeastToThin, campaign.thinned + (campaign.thinned / 2));
  if (campaign.corpus.entries() < due || campaign.features.size() == 0 || campaign.options.ann)
    return;
  const std::vector<Entry> entries = InOrderOfKeeping(campaign.corpus);
  Bitmap reached = campaign.seen_by_seeds;
  std::vector<Feature> features;
  ForEachBatch(
      entries.size(), campaign.batch,
      [&](size_t first, size_t count) {
        return RunEntries(campaign, std::span(entries).subspan(first, count));
      },
      [&](size_t first, const Examined& examined) {
        for (size_t row = 0; row < examined[0].scores.rows(); ++row) {
          FeaturesOf(examined, row, campaign.features, features);
          if (reached.Add(features) == 0) RetireIfOurs(entries[first + row], campaign);
        }
      },
      [&] { return campaign.watch.stopped(); });
  if (!campaign.watch.stopped()) campaign.thinned = campaign.corpus.entries();
}

}  // namespace dxp
