
#include "fuzzer/engine/intake.h"

#include <ranges>
#include <unordered_map>

#include "corpus/base/text.h"
#include "fuzzer/engine/accuracy.h"
#include "fuzzer/engine/entries.h"
#include "harnesses/checks.h"

namespace dxp::engine {
namespace {

// Features need the ranges, which may need all the seeds. So neuron values wait, up to this many;
// seeds beyond that are run twice.
constexpr size_t kMostWaitingValues = size_t{1} << 25;

class Intake {
 public:
  Intake(Campaign& campaign, TrueLabel true_label)
      : campaign_(campaign),
        harness_(campaign.harness),
        messages_(campaign.messages),
        true_label_(std::move(true_label)) {
    for (const auto& model : harness_.models) ranges_.emplace_back(model->info().neurons);
  }

  void Sort(std::vector<Sample> samples);
  void BeginVerdicts();
  void JudgeSeeds();
  void WarnIfManyDiffer() const;
  void SettleFeatures();
  void CoverSeeds();
  void AdoptEntries();

 private:
  void AddSeed(size_t index, const JudgedBatch& judged, size_t row);
  size_t MeasuringStride() const;
  void SayFirstVerdicts() const;

  Campaign& campaign_;
  const Harness& harness_;
  const Messages& messages_;
  TrueLabel true_label_;
  std::vector<std::pair<RootRef, int>> reference_labels_;  // Only with true labels.
  std::vector<RootRef> roots_;
  size_t given_ = 0;  // The roots after so many are known only from entries.
  uint64_t sources_ = 0;
  std::vector<Entry> entries_;
  std::vector<size_t> own_;  // The seeds of the corpus that this shard holds.
  std::vector<float> gaps_;
  std::vector<Profile> ranges_;
  std::vector<BatchOutputs> waiting_;  // For the first batches of seeds.
};

void Intake::Sort(std::vector<Sample> samples) {
  std::unordered_map<uint64_t, size_t> known;
  const auto offer = [&](const RootRef& root) {
    const auto [place, is_new] = known.try_emplace(root.hash(), roots_.size());
    if (is_new) roots_.push_back(root);
    if (is_new) sources_ += root.hash();
    return place->second;
  };
  size_t offered = 0;
  for (Sample& sample : samples) {
    if (!sample.origin && !sample.root)
      sample.root = MakeRoot(std::move(sample.values), sample.name);
    if (!sample.origin) offer(sample.root);
    for (const RootRef& root : sample.spilled) offer(root);
    offered += (sample.origin ? 0 : 1) + std::exchange(sample.spilled, {}).size();
  }
  given_ = roots_.size();
  for (Sample& sample : samples) {
    if (!sample.origin) continue;
    const RootPtr root = roots_[offer(sample.origin->root)];
    if (sample.values == root->values) continue;
    Input input{std::move(sample.values), {root, sample.origin->rule}};
    entries_.push_back({std::make_shared<Input>(std::move(input)), sample.file, sample.bytes});
  }
  if (offered > given_)
    messages_.info("the search leaves out " + Count(offered - given_, "duplicate seed") + ".");
  const auto skipped = [&](const RootRef& root) {
    return campaign_.config.skips.SkipsInput(root.hash());
  };
  for (const RootRef& root : roots_ | std::views::filter(skipped)) {
    const bool fatal = campaign_.config.skips.findings.contains(root.hash());
    ++(fatal ? campaign_.counters.seeds_fatal : campaign_.counters.seeds_skipped);
  }
  given_ -= std::ranges::count_if(std::span(roots_).first(given_), skipped);
  std::erase_if(roots_, skipped);
}

void Intake::AddSeed(size_t index, const JudgedBatch& judged, size_t row) {
  const RootRef& root = roots_[index];
  const bool held = campaign_.config.store.shard.Holds(root.hash());
  for (size_t model = 0; model < ranges_.size(); ++model)
    ranges_[model].Widen(judged.outputs[model].neurons[row]);
  const Matrix scores = ScoresOf(judged.outputs, row);
  if (true_label_) reference_labels_.emplace_back(root, LabelOf(scores[0]));
  campaign_.coverage.AddNeighbours(scores);
  gaps_.push_back(ScoreGap(scores, harness_.has_classes()));
  const auto doubt = judged.doubtful.find(row);
  const bool confirmed = doubt != judged.doubtful.end();
  campaign_.assessor.CountSeed(
      scores, confirmed ? &doubt->second.confirmed : nullptr,
      true_label_ && harness_.has_classes() ? true_label_(*root.Fetch()) : std::nullopt);
  const Verdict verdict =
      confirmed ? doubt->second.confirmed.verdict : harness_.oracle->JudgeSeed(scores);
  const Reference reference = confirmed ? doubt->second.seed : harness_.oracle->Refer(scores);
  Seed seed{.root = root,
            .label = reference.label,
            .carried = index >= given_,
            .outputs = reference.outputs};
  if (verdict.is_finding()) {
    ++campaign_.counters.seeds_differing;
    if (held) campaign_.RecordSeed(doubt->second);
    return;
  }
  if (AllFinite(scores)) seed.distance = -harness_.oracle->Press(scores, reference).nearness;
  seed.findings = std::ssize(campaign_.findings.mutants().Of(root.hash()));
  const size_t place = campaign_.places[root.hash()] = campaign_.corpus.seeds().size();
  if (verdict.kind == Verdict::Kind::kTie) {
    campaign_.tied.insert(place);
  } else if (seed.findings > 0) {
    ++campaign_.counters.seeds_split;
  }
  campaign_.neuron_profile.Add(seed.label, judged.outputs, row, held);
  if (held) own_.push_back(place);
  campaign_.corpus.seeds().push_back(std::move(seed));
}

void Intake::BeginVerdicts() {
  // Each costs several passes through every model and its runtime.
  constexpr double kLargeModel = 3e9;
  const size_t few = harness_.models[0]->info().cost > kLargeModel ? 2 : 4;
  std::vector<RootRef> some;
  const size_t count = std::min(few, roots_.size());
  some.reserve(count);
  for (size_t i = 0; i < count; ++i) some.push_back(roots_[i * roots_.size() / count]);
  campaign_.assessor.Begin(InputsOf(some));
  // What the seeds are measured against depends on the climbs, which only a search needs.
  for (const TwinEvidence& twin : campaign_.assessor.twins()) {
    if (twin.obstacle.empty() && campaign_.config.limits.runs != 0)
      harness_.Twin(twin.model).climbs();
  }
}

// Every seed passes the layer checks, and every so many batches have their losses measured too.
size_t Intake::MeasuringStride() const {
  const double enough = std::clamp(1e11 / harness_.models[0]->info().cost, 32.0, 512.0);
  return std::max(1.0, roots_.size() / enough);
}

void Intake::SayFirstVerdicts() const {
  for (const state::ModelVerdict& verdict : campaign_.Verdicts(/*at_end=*/false)) {
    messages_.info(fmt::format("first verdict, on {}: {} {}.", Count(verdict.seeds, "seed"),
                               verdict.model, ToString(verdict.word)));
    campaign_.said_verdicts.push_back(verdict.word);
  }
}

void Intake::JudgeSeeds() {
  messages_.progress("Judging seeds", 0, 1);
  const config::Limits& limits = campaign_.config.limits;
  const double deadline =
      limits.max_total_time > 0 && limits.runs != 0 ? limits.max_total_time / 2 : INFINITY;
  Counters& counters = campaign_.counters;
  size_t waiting_values = 0;
  const size_t most_waiting =
      std::min(kMostWaitingValues, campaign_.config.search.seed_memory / 32);
  bool begun = false;
  const auto is_measured = [&, stride = MeasuringStride()](size_t first) {
    return first / campaign_.runner.batch % stride == 0;
  };
  campaign_.runner.ForEachBatch(
      roots_.size(),
      [&](size_t first, size_t count) {
        const std::vector<InputPtr> inputs = InputsOf(std::span(roots_).subspan(first, count));
        JudgedBatch judged = campaign_.runner.Judge(inputs, {});
        const bool measure = is_measured(first);
        const bool runtimes = !judged.doubtful.empty() || (measure && count > 1);
        return std::pair(std::move(judged),
                         campaign_.assessor.Inspect(inputs, {measure, runtimes}));
      },
      [&](size_t first, std::pair<JudgedBatch, Inspection>& both) {
        auto& [judged, inspection] = both;
        const size_t rows = judged.outputs[0].scores.rows();
        for (size_t row = 0; row < rows; ++row) AddSeed(first + row, judged, row);
        counters.runs = counters.seeds = first + rows;
        campaign_.layer_checks.Take(inspection);
        for (size_t row = 0; is_measured(first) && row < rows; ++row)
          campaign_.measured_seeds.push_back(roots_[first + row].hash());
        constexpr size_t kFirstSeeds = 16;
        if (first < kFirstSeeds && counters.seeds >= std::min(kFirstSeeds, roots_.size()))
          SayFirstVerdicts();
        messages_.progress("Judging seeds", counters.seeds, roots_.size());
        for (Response& response : judged.outputs) {
          response.drives = response.peaks = {};
          waiting_values += response.neurons.data.size() + response.scores.data.size();
        }
        if (waiting_values <= most_waiting) waiting_.push_back(std::move(judged.outputs));
      },
      [&] {
        return std::exchange(begun, true) &&
               (campaign_.stop.stopped() || campaign_.stop.Seconds() > deadline);
      });
  if (counters.seeds < roots_.size()) {
    messages_.warning(fmt::format("there was time for only the first {} of {}.",
                                  Grouped(counters.seeds), Count(roots_.size(), "seed")));
    counters.seeds_late = roots_.size() - counters.seeds;
    roots_.resize(counters.seeds);
  }
  if (true_label_) CheckAccuracy(harness_, reference_labels_, true_label_);
  campaign_.noise = NoiseOf(std::move(gaps_));
  if (campaign_.config.store.shard.count > 1) {
    messages_.info(own_.empty() ? "no seed falls to this shard, so it searches all."
                                : fmt::format("this shard searches {} of {}.", Grouped(own_.size()),
                                              Count(campaign_.corpus.seeds().size(), "seed")));
    campaign_.corpus.Divide(std::move(own_));
  }
}

void Intake::WarnIfManyDiffer() const {
  const Counters& counters = campaign_.counters;
  // A loss within the model is cause enough.
  const auto is_explained = [](const state::ModelVerdict& verdict) {
    return verdict.word == state::VerdictWord::kLossy && !verdict.causes.empty() &&
           std::ranges::count(verdict.causes, "input", &Fault::layer) == 0;
  };
  // Inputs that are far too small give flat scores, and so ties more than disagreements.
  const size_t tied = campaign_.tied.size();
  if (2 * (counters.seeds_differing + tied) > counters.seeds || 4 * tied > counters.seeds + 8) {
    const state::Verdicts verdicts = campaign_.Verdicts(/*at_end=*/false);
    if (!verdicts.empty() && std::ranges::all_of(verdicts, is_explained)) return;
    constexpr size_t kTried = 16;
    std::vector<RootPtr> some(std::min(kTried, roots_.size()));
    for (size_t i = 0; i < some.size(); ++i) some[i] = roots_[i * roots_.size() / some.size()];
    messages_.warning(fmt::format(
        "the models already disagree on {} of {}. {}", Grouped(counters.seeds_differing + tied),
        Count(counters.seeds, "seed"), DiagnoseDisagreement(harness_, some)));
  }
}

void Intake::SettleFeatures() {
  const std::vector<Profile> profiles =
      SettleRanges(campaign_.runner, campaign_.config, std::move(ranges_), messages_);
  campaign_.coverage.features = MapOf(campaign_.config.coverage, harness_, profiles);
  campaign_.coverage.seen = campaign_.coverage.seen_by_seeds =
      Bitmap(campaign_.coverage.features.size());
  campaign_.progress.Resume(campaign_, profiles, sources_, entries_);
}

void Intake::CoverSeeds() {
  if (campaign_.coverage.features.size() == 0 ||
      campaign_.progress.seeds_covered() >= roots_.size())
    return;

  const size_t batch = campaign_.runner.batch;
  campaign_.runner.ForEachBatch(
      roots_.size(),
      [&](size_t first, size_t count) {
        const BatchOutputs outputs =
            first / batch < waiting_.size()
                ? std::move(waiting_[first / batch])
                : campaign_.runner.Run(InputsOf(std::span(roots_).subspan(first, count)),
                                       Taps::kNeurons);
        std::vector<Feature> all;
        std::vector<Feature> features;
        for (size_t row = 0; row < count; ++row) {
          FeaturesOf(outputs, row, campaign_.coverage.features, features);
          all.insert(all.end(), features.begin(), features.end());
        }
        return all;
      },
      [&](size_t first, const std::vector<Feature>& all) {
        campaign_.coverage.seen_by_seeds.Add(all);
        campaign_.progress.set_seeds_covered(std::min(first + batch, roots_.size()));
        messages_.progress("Measuring coverage", first, roots_.size());
      },
      [&] { return campaign_.stop.stopped() && roots_.size() > waiting_.size() * batch; });
  campaign_.coverage.seen.Unite(campaign_.coverage.seen_by_seeds.words());
}

void Intake::AdoptEntries() {
  if (const size_t outside = DropUnusable(campaign_, entries_); outside > 0) {
    messages_.info(fmt::format("the search leaves out {} beyond this run's budget.",
                               Count(outside, "corpus file")));
  }

  const size_t before = campaign_.counters.runs;
  Adopt(std::move(entries_), campaign_, [&](size_t done, size_t total) {
    campaign_.counters.runs = before + done;
    messages_.progress("Judging the corpus", done, total);
  });
}

}  // namespace

void TakeIn(Seeds seeds, Campaign& campaign) {
  Intake intake(campaign, std::move(seeds.true_label));
  intake.Sort(std::move(seeds.samples));
  intake.BeginVerdicts();
  intake.JudgeSeeds();
  campaign.assessor.TryOtherSizes([&] { return !campaign.stop.stopped(); });
  intake.WarnIfManyDiffer();
  intake.SettleFeatures();
  intake.CoverSeeds();
  intake.AdoptEntries();
}

}  // namespace dxp::engine
