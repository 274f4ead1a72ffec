#include "fuzzer/process/merge/measure.h"

#include <unordered_set>

#include "corpus/base/hash.h"
#include "fuzzer/report/progress_bar.h"
#include "fuzzer/engine/runner.h"

namespace dxp {
namespace {

constexpr size_t kBatchesInGroup = 16;

struct Pending {
  MergeItem item;
  Input input;
};

using Take = std::function<void(const Pending&, const Examined&, size_t row)>;

class Walk {
 public:
  Walk(const MergeRun& run, bool seeds_only, Take take, std::function<void(MergePlace)> commit)
      : run_(run), seeds_only_(seeds_only), take_(std::move(take)), commit_(std::move(commit)) {}

  void Know(uint64_t hash) { known_.insert(hash); }

  void Run(const std::vector<MergeSource>& sources, MergePlace place) {
    ProgressBar bar(seeds_only_ ? "Measuring ranges" : "Merging");
    for (; place.source < sources.size(); place = {place.source + 1, 0}) {
      if (run_.watch.stopped()) throw MergeStopped();
      const std::vector<SourceRow> rows = run_.reader.Read(sources[place.source]);
      for (; place.row < rows.size(); ++place.row) {
        if (group_.size() >= kBatchesInGroup * run_.batch) Flush(place);
        Add(rows[place.row], place);
      }
      bar.Show(place.source, sources.size());
    }
    if (!group_.empty()) Flush(place);
  }

 private:
  void Add(const SourceRow& row, MergePlace place) {
    using Kind = MergeItem::Kind;
    const uint64_t seed = row.root.hash();
    if (run_.watch.Bars(seed)) return;
    const uint64_t hash = row.mutant ? Hash(row.mutant->values) : seed;
    if (run_.watch.Bars(hash)) return;
    if (known_.insert(seed).second) {
      const RootPtr root = row.root;
      group_.push_back({{row.mutant ? Kind::kCarriedSeed : Kind::kSeed, place, seed, seed},
                        {root->values, {root}}});
    }
    // The same values under another seed are another entry.
    if (!row.mutant || seeds_only_ || !known_.insert(hash ^ seed).second) return;
    const bool usable = run_.harness.RegionOf(*row.mutant) != nullptr;
    group_.push_back({{Kind::kEntry, place, hash, seed, usable}, *row.mutant});
  }

  Examined Measure(std::span<const Pending> batch) const {
    Request request{.taps = Taps::kNeurons};
    for (const Pending& one : batch) request.inputs.emplace_back(one.input.values);
    const Watch::Call call(run_.watch, [&] {
      std::vector<Input> inputs;
      for (const Pending& one : batch) inputs.push_back(one.input);
      return inputs;
    });
    return Examine(run_.harness, request);
  }

  void Flush(MergePlace next) {
    ForEachBatch(
        group_.size(), run_.batch,
        [&](size_t first, size_t count) { return Measure({&group_[first], count}); },
        [&](size_t first, const Examined& examined) {
          for (size_t row = 0; row < examined[0].scores.rows(); ++row)
            take_(group_[first + row], examined, row);
        },
        [&] { return run_.watch.stopped(); });
    if (run_.watch.stopped()) throw MergeStopped();
    group_.clear();
    commit_(next);
  }

  const MergeRun& run_;
  bool seeds_only_;
  Take take_;
  std::function<void(MergePlace)> commit_;
  std::unordered_set<uint64_t> known_;
  std::vector<Pending> group_;
};

}  // namespace

std::vector<Profile> MeasureRanges(const MergeRun& run, const std::vector<MergeSource>& sources) {
  std::vector<Profile> profiles;
  profiles.reserve(run.harness.models.size());
  for (const auto& model : run.harness.models) profiles.emplace_back(model->info().neurons);
  const auto widen = [&](const Pending& /*pending*/, const Examined& examined, size_t row) {
    for (size_t model = 0; model < profiles.size(); ++model)
      profiles[model].Widen(examined[model].neurons[row]);
  };
  Walk(run, /*seeds_only=*/true, widen, [](MergePlace) {}).Run(sources, {});
  return profiles;
}

void MeasureFeatures(const MergeRun& run, const std::vector<MergeSource>& sources,
                     const FeatureMap& map, MergeJournal& journal) {
  const auto note = [&](const Pending& pending, const Examined& examined, size_t row) {
    MergeItem item = pending.item;
    if (item.kind != MergeItem::Kind::kEntry)
      item.usable = !run.harness.oracle->JudgeSeed(ScoresOf(examined, row)).is_finding() &&
                    !examined.HasOtherFault(row);
    std::vector<Feature> features;
    FeaturesOf(examined, row, map, features);
    journal.Add(item, std::move(features));
  };
  Walk walk(run, /*seeds_only=*/false, note, [&](MergePlace next) { journal.Commit(next); });
  for (const MergeItem& item : journal.items())
    walk.Know(item.kind == MergeItem::Kind::kEntry ? item.hash ^ item.seed : item.seed);
  walk.Run(sources, journal.next());
}

}  // namespace dxp
