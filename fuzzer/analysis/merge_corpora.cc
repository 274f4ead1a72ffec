#include "fuzzer/analysis/merge_corpora.h"

#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <unordered_map>
#include <unordered_set>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/analysis/merge_journal.h"
#include "fuzzer/analysis/set_cover.h"
#include "fuzzer/engine/coverage_state.h"
#include "fuzzer/state/provenance.h"
#include "fuzzer/state/stored_coverage.h"

namespace dxp::analysis {
namespace {

// Runs the models on the inputs of a merge, a group of batches at a time.

// Thrown when the merge is asked to stop.
struct MergeStopped : std::exception {};

struct MergeRun {
  const MergeRequest& request;
  const engine::Runner& runner;
  SourceReader& reader;
};

SourceReader ReaderFor(const MergeRequest& request, const Harness& harness, size_t max_seeds) {
  return {harness, config::SpecOf(request.harness).input, max_seeds, request.seed_memory / 4,
          request.messages};
}

constexpr size_t kBatchesInGroup = 16;

struct Pending {
  MergeItem item;
  Input input;
};

using Take = std::function<void(const Pending&, const engine::BatchOutputs&, size_t row)>;

class Walk {
 public:
  Walk(const MergeRun& run, bool seeds_only, Take take, std::function<void(MergePlace)> commit)
      : run_(run), seeds_only_(seeds_only), take_(std::move(take)), commit_(std::move(commit)) {}

  void Know(uint64_t hash) { known_.insert(hash); }

  void Run(const std::vector<MergeSource>& sources, MergePlace place) {
    for (; place.source < sources.size(); place = {place.source + 1, 0}) {
      if (run_.runner.stop.stopped()) throw MergeStopped();
      const std::vector<SourceRow> rows = run_.reader.Read(sources[place.source]);
      for (; place.row < rows.size(); ++place.row) {
        if (group_.size() >= kBatchesInGroup * run_.runner.batch) Flush(place);
        Add(rows[place.row], place);
      }
      run_.request.messages.progress(seeds_only_ ? "Measuring ranges" : "Merging", place.source,
                                     sources.size());
    }
    if (!group_.empty()) Flush(place);
  }

 private:
  void Add(const SourceRow& row, MergePlace place) {
    using Kind = MergeItem::Kind;
    const uint64_t seed = row.root.hash();
    if (run_.runner.skips.SkipsInput(seed)) return;
    const uint64_t hash = row.mutant ? Hash(row.mutant->values) : seed;
    if (run_.runner.skips.SkipsInput(hash)) return;
    if (known_.insert(seed).second) {
      const RootPtr root = row.root;
      group_.push_back({{row.mutant ? Kind::kCarriedSeed : Kind::kSeed, place, seed, seed},
                        {root->values, {root}}});
    }
    // The same values under another seed are another entry.
    if (!row.mutant || seeds_only_ || !known_.insert(hash ^ seed).second) return;
    const bool usable = run_.runner.harness.RegionOf(*row.mutant) != nullptr;
    group_.push_back({{Kind::kEntry, place, hash, seed, usable}, *row.mutant});
  }

  engine::BatchOutputs Measure(std::span<const Pending> batch) const {
    Request request{.taps = Taps::kNeurons};
    for (const Pending& one : batch) request.inputs.emplace_back(one.input.values);
    const engine::ModelCall call(run_.runner.monitor, [&] {
      std::vector<Input> inputs;
      for (const Pending& one : batch) inputs.push_back(one.input);
      return inputs;
    });
    return engine::RunModels(run_.runner.harness, request);
  }

  void Flush(MergePlace next) {
    run_.runner.ForEachBatch(
        group_.size(), [&](size_t first, size_t count) { return Measure({&group_[first], count}); },
        [&](size_t first, const engine::BatchOutputs& outputs) {
          for (size_t row = 0; row < outputs[0].scores.rows(); ++row)
            take_(group_[first + row], outputs, row);
        });
    if (run_.runner.stop.stopped()) throw MergeStopped();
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

// The neuron ranges on the seeds of these sources, those that entries carry included.
std::vector<Profile> MeasureRanges(const MergeRun& run, const std::vector<MergeSource>& sources) {
  std::vector<Profile> profiles;
  profiles.reserve(run.runner.harness.models.size());
  for (const auto& model : run.runner.harness.models) profiles.emplace_back(model->info().neurons);
  const auto widen = [&](const Pending& /*pending*/, const engine::BatchOutputs& outputs,
                         size_t row) {
    for (size_t model = 0; model < profiles.size(); ++model)
      profiles[model].Widen(outputs[model].neurons[row]);
  };
  Walk(run, /*seeds_only=*/true, widen, [](MergePlace) {}).Run(sources, {});
  return profiles;
}

// Takes the journal from where it stands to the end of the sources. Equal inputs count once.
// Batches are the same wherever it begins, since a row's last digits may depend on its batch.
void MeasureFeatures(const MergeRun& run, const std::vector<MergeSource>& sources,
                     const FeatureMap& map, MergeJournal& journal) {
  const auto note = [&](const Pending& pending, const engine::BatchOutputs& outputs, size_t row) {
    MergeItem item = pending.item;
    if (item.kind != MergeItem::Kind::kEntry)
      item.usable =
          !run.runner.harness.oracle->JudgeSeed(engine::ScoresOf(outputs, row)).is_finding() &&
          !outputs.HasOtherFault(row);
    std::vector<Feature> features;
    engine::FeaturesOf(outputs, row, map, features);
    journal.Add(item, std::move(features));
  };
  Walk walk(run, /*seeds_only=*/false, note, [&](MergePlace next) { journal.Commit(next); });
  for (const MergeItem& item : journal.items())
    walk.Know(item.kind == MergeItem::Kind::kEntry ? item.hash ^ item.seed : item.seed);
  walk.Run(sources, journal.next());
}

std::optional<Profile> StoredProfile(const std::vector<Path>& corpora, const ModelInfo& model,
                                     const Messages& messages) {
  std::optional<Profile> first;
  Path holder;
  for (const Path& corpus : corpora) {
    std::optional<Profile> one = state::LoadRanges(state::Workdir("", corpus), model, messages);
    if (!one) continue;
    if (!first) {
      first = std::move(one);
      holder = corpus;
    } else if (one->low != first->low || one->high != first->high) {
      messages.info(fmt::format(
          "{} has other neuron ranges for {} than {}, by which all features are measured.",
          corpus.string(), model.name, holder.string()));
    }
  }
  return first;
}

// The neuron ranges that give a merge's features their meaning, which the target then holds: those
// of -profile, else the target's own, else those of the first corpus that has any, else the seeds'.
std::vector<Profile> ChooseRanges(const MergeRun& run, const std::vector<MergeSource>& sources) {
  const Path& target = run.request.target;
  std::vector<Path> holders = run.request.corpora;
  holders.insert(holders.begin(), target);
  std::vector<MergeSource> given;
  for (const std::string& path : run.request.coverage.profile)
    std::ranges::move(ListSources(path, /*data_set=*/true), std::back_inserter(given));
  // -max_seeds is about the seeds alone.
  SourceReader reader = ReaderFor(run.request, run.runner.harness, 0);

  std::vector<Profile> measured;
  std::vector<Profile> profiles;
  for (const auto& model : run.runner.harness.models) {
    const ModelInfo& info = model->info();
    if (info.neurons == 0 || run.request.coverage.criteria.empty()) {
      profiles.emplace_back(info.neurons);
      continue;
    }
    std::optional<Profile> profile =
        given.empty() ? StoredProfile(holders, info, run.request.messages) : std::nullopt;
    if (!profile && measured.empty()) {
      measured = given.empty() ? MeasureRanges(run, sources)
                               : MeasureRanges({run.request, run.runner, reader}, given);
    }
    profiles.push_back(profile ? *profile : measured[profiles.size()]);
    state::SaveRanges(state::Workdir("", target), info, /*replace=*/!given.empty(),
                      profiles.back());
  }
  return profiles;
}

// Which of the measured inputs the target gets, and under which names.

struct MergeChoice {
  std::vector<MergePlace> places;  // In order.
  size_t features = 0;
  size_t new_features = 0;
};

// A seed keeps its bytes and its name, which findings and true labels go by, if the name is free.
bool CopySeed(const MergeSource& source, const Path& folder) {
  const std::string bytes = ReadFile(source.file);
  const Path file = folder / source.name;
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error) return false;
  if (!std::filesystem::exists(std::filesystem::symlink_status(file, error)))
    return WriteNewFile(file, bytes);
  return std::filesystem::is_regular_file(file, error) && ReadFile(file) == bytes;
}

// The first `kept` sources are the target's own. An entry brings its seed's features too, since it
// carries the seed. Without any `features` to tell inputs apart, all distinct ones are chosen.
MergeChoice ChooseInputs(MergeJournal& journal, size_t kept, size_t features,
                         const engine::StopCondition& stop) {
  using Kind = MergeItem::Kind;
  const std::vector<MergeItem>& items = journal.items();
  std::unordered_map<uint64_t, const MergeItem*> seeds;
  for (const MergeItem& item : items) {
    if (item.kind != Kind::kEntry) seeds[item.seed] = &item;
  }
  const auto features_of = [&](size_t index) {
    if (stop.stopped()) throw MergeStopped();
    std::vector<Feature> own = journal.FeaturesOf(items[index]);
    if (items[index].kind != Kind::kEntry) return own;
    std::vector<Feature> both;
    std::ranges::set_union(own, journal.FeaturesOf(*seeds.at(items[index].seed)),
                           std::back_inserter(both));
    return both;
  };
  // A campaign passes over some entries, so those must not stand in for one that it would use.
  std::array<std::vector<size_t>, 2> own;
  std::array<std::vector<size_t>, 2> offered;
  Bitmap before(features);
  for (size_t i = 0; i < items.size(); ++i) {
    const MergeItem& item = items[i];
    if (item.kind == Kind::kCarriedSeed) continue;
    const bool idle = item.kind == Kind::kEntry && !(item.usable && seeds.at(item.seed)->usable);
    (item.place.source < kept ? own : offered)[idle ? 1 : 0].push_back(i);
    if (item.place.source < kept) before.Add(features_of(i));
  }
  Bitmap seen(features);
  std::vector<size_t> chosen;
  for (const size_t rank : {0, 1}) {
    for (const size_t item : own[rank]) seen.Add(features_of(item));
    std::ranges::copy(features == 0 ? offered[rank] : Cover(offered[rank], features_of, seen),
                      std::back_inserter(chosen));
  }
  std::ranges::sort(chosen);
  MergeChoice choice{{}, seen.count(), seen.count() - before.count()};
  for (const size_t item : chosen) choice.places.push_back(items[item].place);
  return choice;
}

// Does no harm if it has been done before, in part or whole.
void CopyInputs(const MergeRun& run, const std::vector<MergeSource>& sources,
                const std::vector<MergePlace>& places, Store& target) {
  const Space& space = run.runner.harness.space;
  std::vector<SourceRow> rows;
  size_t read = SIZE_MAX;
  for (const MergePlace& place : places) {
    if (run.runner.stop.stopped()) throw MergeStopped();
    const MergeSource& source = sources[place.source];
    if (std::exchange(read, place.source) != place.source) rows = run.reader.Read(source);
    if (place.row >= rows.size()) {
      throw InputError(
          "{} changed while the merge ran. Run it again when no campaign writes there.",
          source.file.string());
    }
    const SourceRow& row = rows[place.row];
    const bool whole_file = rows.size() == 1 && !source.data_set && !row.root->name.ends_with("#0");
    if (whole_file && !row.mutant && CopySeed(source, target.folder())) continue;
    const RootPtr root = row.root;
    const std::string bytes =
        whole_file && row.mutant
            ? ReadFile(source.file)
            : Encode(row.mutant ? *row.mutant : Input{root->values, {root}}, space);
    target.Add(FileName(bytes, space), bytes);
  }
}

// All that the features, and so the choice, depend on.
std::string KeyOf(const MergeRun& run, const std::vector<Profile>& profiles,
                  const std::vector<MergeSource>& sources) {
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {}", ToLine(state::Provenance(run.runner.harness)),
      run.request.coverage.criteria, run.request.coverage.nc_threshold, run.request.coverage.kmnc_k,
      run.request.coverage.tknc_k, run.runner.batch, run.request.max_seeds,
      run.request.harness.constraints, run.request.harness.bounds);
  for (const auto& model : run.runner.harness.models) {
    for (const Layer& layer : model->info().layers) text += layer.name + ' ';
  }
  for (const Profile& profile : profiles) text += Hex(Hash(profile.low)) + Hex(Hash(profile.high));
  for (const MergeSource& source : sources) text += Fingerprint(source);
  return Hex(Hash(text));
}

MergeResult Merge(const MergeRun& run) {
  const MergeRequest& request = run.request;
  const std::vector<MergeSource>& offered = request.sources;
  const Path& folder = request.target;
  Store target(folder);
  if (!target.lease().suffix().empty())
    throw InputError("another process is working in {}. Merge when it has ended.", folder.string());
  const bool named = !request.journal.empty();
  const Path file = named ? request.journal : state::Workdir("", folder).MergeJournal();

  std::vector<MergeSource> sources = ListSources(folder, /*data_set=*/false);
  std::erase_if(sources, [&](const MergeSource& own) {
    return own.file.filename() == file.filename() && IsWithin(own.file, file);
  });
  std::vector<std::string> fingerprints;
  std::ranges::transform(sources, std::back_inserter(fingerprints), Fingerprint);
  size_t kept = sources.size();
  sources.insert(sources.end(), offered.begin(), offered.end());
  const std::vector<Profile> profiles = ChooseRanges(run, sources);
  const FeatureMap map = engine::MapOf(request.coverage, run.runner.harness, profiles);

  MergeJournal journal(file, KeyOf(run, profiles, offered), fingerprints);
  // What an earlier attempt has copied is not among the files that the merge began with.
  const std::set<std::string> began(journal.kept().begin(), journal.kept().end());
  const auto copies = std::ranges::remove_if(
      sources.begin(), sources.begin() + kept,
      [&](const MergeSource& own) { return !began.contains(Hex(Hash(Fingerprint(own)))); });
  kept -= copies.size();
  sources.erase(copies.begin(), copies.end());
  request.on_start(sources.size(), kept, journal.next().source);
  if (map.size() == 0)
    request.messages.info(
        fmt::format("there is no coverage to go by, so every distinct input is kept."));

  MeasureFeatures(run, sources, map, journal);
  const MergeChoice choice = ChooseInputs(journal, kept, map.size(), run.runner.stop);
  CopyInputs(run, sources, choice.places, target);
  std::error_code ignored;
  if (!named) std::filesystem::remove(file, ignored);
  if (run.reader.unreadable() > 0)
    request.messages.warning(
        fmt::format("{} could not be read.", Count(run.reader.unreadable(), "file")));
  return {choice.places.size(), choice.new_features, choice.features};
}

}  // namespace

std::optional<MergeResult> MergeCorpora(const engine::Runner& runner,
                                        const MergeRequest& request) try {
  SourceReader reader = ReaderFor(request, runner.harness, request.max_seeds);
  return Merge({request, runner, reader});
} catch (const MergeStopped&) {
  return std::nullopt;
}

}  // namespace dxp::analysis
