#include "fuzzer/search/intake.h"

#include <unordered_map>

#include "corpus/text.h"
#include "fuzzer/search/batches.h"
#include "fuzzer/search/examine.h"
#include "fuzzer/search/profiles.h"
#include "harnesses/checks.h"

namespace dxp {
namespace {

// Features need the ranges, which may need all the seeds. So neuron values wait, up to this many;
// seeds beyond that are run twice.
constexpr size_t kMostWaitingValues = size_t{1} << 25;

struct Judged {
  Examined examined;
  std::map<size_t, Confirmed> doubtful;  // By row: the runtimes' word where the models differ.
};

class Intake {
 public:
  Intake(Campaign& campaign, const Messages& messages)
      : campaign_(campaign), harness_(campaign.harness), messages_(messages) {
    for (const auto& model : harness_.models) ranges_.emplace_back(model->info().neurons);
  }

  void Sort(std::vector<Sample> samples);
  void JudgeSeeds();
  void SettleFeatures();
  void CoverSeeds();
  void AdoptEntries();

 private:
  template <typename Inputs>
  Examined Run(const Inputs& inputs, size_t first, size_t count, Taps taps) const;
  template <typename Inputs>
  Judged Judge(const Inputs& inputs, size_t first, size_t count, Taps taps) const;
  static std::optional<Reference> ReferenceOf(const Root& /*root*/) { return std::nullopt; }
  std::optional<Reference> ReferenceOf(const Input& input) const {
    const Seed& seed = campaign_.corpus.seeds()[places_.at(input.origin.root->hash)];
    return Reference{seed.label, seed.outputs};
  }
  void AddSeed(const RootPtr& root, const Judged& judged, size_t row);
  void AddEntry(Entry entry, const Judged& judged, size_t row);

  Campaign& campaign_;
  const Harness& harness_;
  const Messages& messages_;
  std::vector<RootPtr> roots_;
  std::vector<Entry> entries_;
  std::unordered_map<uint64_t, size_t> places_;  // Of roots in the corpus, by hash.
  std::vector<Profile> ranges_;
  std::vector<Examined> waiting_;  // For the first batches of seeds.
  std::vector<Feature> features_;
};

void Intake::Sort(std::vector<Sample> samples) {
  std::ranges::stable_partition(samples, [](const Sample& sample) { return !sample.origin; });
  std::unordered_map<uint64_t, RootPtr> known;
  size_t duplicates = 0;
  for (Sample& sample : samples) {
    const RootPtr root = sample.origin ? sample.origin->root
                         : sample.root ? sample.root
                                       : MakeRoot(std::move(sample.values), sample.name);
    const auto [place, is_new] = known.try_emplace(root->hash, root);
    if (is_new) roots_.push_back(root);
    if (!is_new && !sample.origin) ++duplicates;
    if (!sample.origin || sample.values == root->values) continue;
    Input input{std::move(sample.values), {place->second, sample.origin->rule}};
    entries_.push_back({std::make_shared<Input>(std::move(input)), sample.file, sample.bytes});
  }
  if (duplicates > 0)
    messages_.info("the search leaves out " + Count(duplicates, "duplicate seed") + ".");
}

template <typename Inputs>
Examined Intake::Run(const Inputs& inputs, size_t first, size_t count, Taps taps) const {
  const Watch::Call call(campaign_.watch);
  Request request{.taps = taps};
  for (size_t row = 0; row < count; ++row) request.inputs.emplace_back(inputs[first + row]->values);
  return Examine(harness_, request);
}

template <typename Inputs>
Judged Intake::Judge(const Inputs& inputs, size_t first, size_t count, Taps taps) const {
  const Watch::Call call(campaign_.watch);
  Judged judged{Run(inputs, first, count, taps)};
  for (size_t row = 0; row < count; ++row) {
    const Matrix scores = ScoresOf(judged.examined, row);
    const std::optional<Reference> known = ReferenceOf(*inputs[first + row]);
    const Reference seed = known ? *known : harness_.oracle->Refer(scores);
    if (harness_.oracle->Judge(scores, seed).kind == Verdict::Kind::kAgreement) continue;
    judged.doubtful[row] = harness_.Confirm(inputs[first + row]->values, known ? &seed : nullptr);
  }
  return judged;
}

void Intake::AddSeed(const RootPtr& root, const Judged& judged, size_t row) {
  for (size_t model = 0; model < ranges_.size(); ++model)
    ranges_[model].Widen(judged.examined[model].neurons[row]);
  const Matrix scores = ScoresOf(judged.examined, row);
  const auto doubt = judged.doubtful.find(row);
  const Verdict verdict =
      doubt == judged.doubtful.end() ? harness_.oracle->JudgeSeed(scores) : doubt->second.verdict;
  const Reference reference =
      harness_.oracle->Refer(doubt == judged.doubtful.end() ? scores : doubt->second.scores);
  Seed seed{.root = root, .label = reference.label, .outputs = reference.outputs};
  if (verdict.is_finding()) {
    ++campaign_.counters.seeds_differing;
    campaign_.findings.Record({{root->values, {root}}, seed.label, doubt->second});
    return;
  }
  if (AllFinite(scores)) seed.distance = -harness_.oracle->Press(scores, reference).nearness;
  seed.findings = std::ssize(campaign_.findings.mutants().Of(root->hash));
  const size_t place = places_[root->hash] = campaign_.corpus.seeds().size();
  if (verdict.kind == Verdict::Kind::kTie) {
    campaign_.tied.insert(place);
  } else if (seed.findings > 0) {
    ++campaign_.counters.seeds_split;
  }
  campaign_.survey.Add(seed.label, judged.examined, row);
  campaign_.corpus.seeds().push_back(std::move(seed));
}

void Intake::JudgeSeeds() {
  const Options& options = campaign_.options;
  const double deadline =
      options.max_total_time > 0 && !options.dry() ? options.max_total_time / 2 : INFINITY;
  Counters& counters = campaign_.counters;
  size_t waiting_values = 0;
  bool begun = false;
  ForEachBatch(
      roots_.size(), campaign_.batch,
      [&](size_t first, size_t count) { return Judge(roots_, first, count, Taps::kDetailed); },
      [&](size_t first, Judged& judged) {
        const size_t rows = judged.examined[0].scores.rows();
        for (size_t row = 0; row < rows; ++row) AddSeed(roots_[first + row], judged, row);
        counters.runs = counters.seeds = first + rows;
        for (Response& response : judged.examined) {
          response.drives = response.peaks = {};
          waiting_values += response.neurons.data.size() + response.scores.data.size();
        }
        if (waiting_values <= kMostWaitingValues) waiting_.push_back(std::move(judged.examined));
      },
      [&] {
        return std::exchange(begun, true) &&
               (campaign_.watch.stopped() || campaign_.watch.Seconds() > deadline);
      });
  if (counters.seeds < roots_.size()) {
    messages_.warning(fmt::format("there was time for only the first {} of {}.",
                                  Grouped(counters.seeds), Count(roots_.size(), "seed")));
    roots_.resize(counters.seeds);
  }
  // Inputs that are far too small give flat scores, and so ties more than disagreements.
  const size_t tied = campaign_.tied.size();
  if (2 * (counters.seeds_differing + tied) > counters.seeds || 4 * tied > counters.seeds + 8) {
    messages_.warning(fmt::format(
        "the models already disagree on {} of {}. {}", Grouped(counters.seeds_differing + tied),
        Count(counters.seeds, "seed"), DiagnoseDisagreement(harness_, roots_)));
  }
}

void Intake::SettleFeatures() {
  const Options& options = campaign_.options;
  try {
    campaign_.features =
        FeatureMap(SettleProfiles(campaign_, std::move(ranges_), messages_), options.coverage,
                   {static_cast<float>(options.nc_threshold), options.kmnc_k});
  } catch (const std::invalid_argument& error) {
    throw InputError("-coverage: {}", error.what());
  }
  campaign_.seen = Bitmap(campaign_.features.size());
}

void Intake::CoverSeeds() {
  if (campaign_.features.size() == 0) return;
  const size_t batch = campaign_.batch;
  ForEachBatch(
      roots_.size(), batch,
      [&](size_t first, size_t count) {
        const Examined examined = first / batch < waiting_.size()
                                      ? std::move(waiting_[first / batch])
                                      : Run(roots_, first, count, Taps::kNeurons);
        std::vector<Feature> all;
        std::vector<Feature> features;
        for (size_t row = 0; row < count; ++row) {
          FeaturesOf(examined, row, campaign_.features, features);
          all.insert(all.end(), features.begin(), features.end());
        }
        return all;
      },
      [&](size_t /*first*/, const std::vector<Feature>& all) { campaign_.seen.Add(all); },
      [&] { return campaign_.watch.stopped() && roots_.size() > waiting_.size() * batch; });
}

void Intake::AddEntry(Entry entry, const Judged& judged, size_t row) {
  const size_t place = places_.at(entry.input->origin.root->hash);
  const auto doubt = judged.doubtful.find(row);
  if (doubt != judged.doubtful.end() && doubt->second.verdict.is_finding()) {
    campaign_.Record(place, {*entry.input, campaign_.corpus.seeds()[place].label, doubt->second});
  }
  FeaturesOf(judged.examined, row, campaign_.features, features_);
  entry.features = campaign_.seen.Add(features_);
  campaign_.corpus.Adopt(place, std::move(entry));
}

void Intake::AdoptEntries() {
  std::erase_if(entries_, [&](const Entry& entry) {
    return !places_.contains(entry.input->origin.root->hash);
  });
  const size_t outside = std::erase_if(entries_, [&](const Entry& entry) {
    return !campaign_.options.dry() && !harness_.RegionOf(*entry.input);
  });
  if (outside > 0) {
    messages_.info(fmt::format("the search leaves out {} beyond this run's budget.",
                               Count(outside, "corpus file")));
  }
  std::vector<InputPtr> mutants;
  mutants.reserve(entries_.size());
  for (const Entry& entry : entries_) mutants.push_back(entry.input);
  ForEachBatch(
      mutants.size(), campaign_.batch,
      [&](size_t first, size_t count) { return Judge(mutants, first, count, Taps::kNeurons); },
      [&](size_t first, const Judged& judged) {
        const size_t rows = judged.examined[0].scores.rows();
        for (size_t row = 0; row < rows; ++row) AddEntry(entries_[first + row], judged, row);
        campaign_.counters.runs += rows;
      },
      [&] { return campaign_.watch.stopped(); });
}

}  // namespace

void TakeIn(std::vector<Sample> samples, Campaign& campaign, const Messages& messages) {
  Intake intake(campaign, messages);
  intake.Sort(std::move(samples));
  intake.JudgeSeeds();
  intake.SettleFeatures();
  intake.CoverSeeds();
  intake.AdoptEntries();
}

}  // namespace dxp
