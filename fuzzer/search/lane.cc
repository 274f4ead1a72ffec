#include "fuzzer/search/lane.h"

#include "fuzzer/search/consult.h"

namespace dxp {
namespace {

// Vector kernels work on this many inputs at once, so a remainder waits for the next batch.
constexpr size_t kGranule = 16;

// Questions of one group can share a pass.
size_t GroupOf(const Question& question) {
  if (question.kind == Question::Kind::kJudge) return 0;
  return 1 + (2 * question.model) + (question.kind == Question::Kind::kSlope ? 1 : 0);
}

}  // namespace

Lane::Lane(const Scene& scene, size_t batch, size_t mutators, Watch& watch)
    : scene_(scene), batch_(batch), watch_(watch), costs_(EstimateCosts(scene)) {
  harvest_.spent.resize(mutators);
}

// The pool grows as searches end, so that the first findings do not wait for a full one. A small
// batch means a costly model, on which it is always better to finish a few than to begin many.
size_t Lane::Capacity() const {
  return std::min((batch_ > 4 ? kBatchesInPool : 1) * batch_, 2 + (2 * ended_));
}

void Lane::Add(PlannedJob planned, std::vector<std::string_view> known, Rng rng) {
  const Job& job = planned.job;
  const Seed& seed = scene_.corpus.seeds()[job.parent.seed];
  if (watch_.Shuns(seed.root->hash)) {
    ++shunned_;
    harvest_.spent[planned.mutator] += {.cost = costs_.judge, .searches = 1};
    harvest_.ended.push_back({{planned.mutator, job.parent.seed}, {}, job.learn});
    return;
  }
  shunned_ = 0;
  Lineage lineage(scene_.harness, seed.root, {seed.label, seed.outputs}, job.parent.entry,
                  job.constraint, rng);
  searches_.push_back({{planned.mutator, job.parent.seed},
                       std::move(planned.job),
                       seed.root,
                       std::move(lineage),
                       std::move(known)});
}

void Lane::Prepare(size_t runs) {
  allowance_ = runs;
  if (std::exchange(seen_synced_, scene_.seen.count()) != scene_.seen.count()) seen_ = scene_.seen;
}

void Lane::Run() {
  for (Search& search : searches_) {
    if (search.task) continue;
    search.since = tick_;
    search.task.emplace(search.job.search(search.lineage)).Start();
    Note(search);
  }
  // Only whole batches are worth their overhead, unless the run has no more to spend.
  const size_t least = allowance_ < kBatchesInPool * batch_ ? 1 : (batch_ + 1) / 2;
  for (size_t left = allowance_; !watch_.stopped(); ++tick_) {
    std::erase_if(searches_, [&](Search& search) {
      if (!search.done) return false;
      ++ended_;
      ++harvest_.spent[search.source.mutator].searches;
      harvest_.ended.push_back(
          {search.source, search.task->await_resume(), std::move(search.job.learn)});
      return true;
    });
    if (left < least || searches_.empty()) break;
    const Batch batch = NextBatch(std::min(left, batch_));
    batch[0]->lineage.question().kind == Question::Kind::kJudge ? Judge(batch) : Consult(batch);
    left -= batch.size();
  }
}

Harvest Lane::Reap() {
  return std::exchange(harvest_, {.spent = std::vector<Earnings>(harvest_.spent.size())});
}

// The group that has waited most in sum, so that large groups go first and none starves.
Lane::Batch Lane::NextBatch(size_t most) {
  std::vector<size_t> waits(1 + (2 * scene_.models()));
  for (const Search& search : searches_) waits[search.group] += 1 + tick_ - search.since;
  const size_t group = std::ranges::max_element(waits) - waits.begin();
  Batch batch;
  for (Search& search : searches_) {
    if (search.group == group) batch.push_back(&search);
  }
  std::ranges::stable_sort(batch, {}, &Search::since);
  const size_t size = std::min(most, batch.size());
  batch.resize(size > kGranule ? size - (size % kGranule) : size);
  return batch;
}

Watch::Call Lane::Watched(std::span<Search* const> batch) const {
  return Watch::Call(watch_, [batch] {
    std::vector<Input> inputs;
    for (const Search* search : batch) {
      // A search may ask about its seed before it has a region.
      const RootPtr& root = search->root;
      const bool untouched = search->lineage.question().input == root->values;
      inputs.push_back(untouched ? Input{root->values, {root}} : search->lineage.input());
    }
    return inputs;
  });
}

void Lane::Note(Search& search) {
  search.done = search.task->done();
  search.group = GroupOf(search.lineage.question());
}

void Lane::Reply(Search& search, Answer answer, double cost) {
  harvest_.spent[search.source.mutator] += {.cost = cost, .runs = 1};
  search.since = tick_ + 1;
  search.lineage.Reply(std::move(answer));
  Note(search);
}

void Lane::Consult(const Batch& batch) {
  std::vector<const Question*> questions;
  for (const Search* search : batch) questions.push_back(&search->lineage.question());
  const double cost = WayOf(*questions[0], costs_).cost;
  std::vector<Answer> answers;
  {
    const Watch::Call call = Watched(batch);
    answers = dxp::Consult(scene_.harness, costs_, questions);
  }
  for (size_t row = 0; row < batch.size(); ++row) {
    const Question& question = *questions[row];
    if (question.kind == Question::Kind::kSlope && question.objective.of_scores()) {
      const bool zero = std::ranges::all_of(answers[row].gradient, [](float x) { return x == 0; });
      harvest_.spent[batch[row]->source.mutator] += {.gradients = 1, .zero_gradients = zero};
    }
    Reply(*batch[row], std::move(answers[row]), cost);
  }
}

void Lane::Judge(const Batch& batch) {
  Request request{.taps = scene_.features.size() > 0 ? Taps::kNeurons : Taps::kNone};
  for (const Search* search : batch) request.inputs.emplace_back(search->lineage.question().input);
  Examined examined;
  {
    const Watch::Call call = Watched(batch);
    const bool covers =
        std::ranges::any_of(batch, [](const Search* one) { return one->job.seeks_coverage; });
    examined = Examine(scene_.harness, request, /*spares_graphs=*/!covers);
  }
  std::vector<Feature> features;
  for (size_t row = 0; row < batch.size(); ++row) {
    Search& search = *batch[row];
    Answer answer{.scores = ScoresOf(examined, row)};
    const Verdict verdict = scene_.harness.oracle->Judge(answer.scores, search.lineage.reference());
    if (verdict.is_finding() || examined.HasOtherFault(row)) {
      answer.found = Confirm(search, verdict);
    } else {
      harvest_.closest_margin = std::max(harvest_.closest_margin, verdict.margin);
      FeaturesOf(examined, row, scene_.features, features);
      std::erase_if(features, [&](Feature feature) { return !seen_.Add(feature); });
      if (!features.empty() || scene_.by_neighbours) {
        harvest_.discoveries.push_back({search.source,
                                        std::make_shared<Input>(search.lineage.input()), features,
                                        answer.scores});
      }
    }
    Reply(search, std::move(answer), costs_.judge);
  }
}

bool Lane::Confirm(Search& search, const Verdict& verdict) {
  const int label = search.lineage.label();
  if (verdict.is_finding() &&
      std::ranges::count(search.known, DisagreementBucket(label, verdict.labels)) > 0)
    return true;
  Finding finding{search.lineage.input(), label};
  {
    const Watch::Call call(watch_, [&] { return std::vector{finding.input}; });
    finding.confirmed = scene_.harness.Confirm(finding.input.values, &search.lineage.reference());
  }
  if (!finding.confirmed.verdict.is_finding()) {
    ++harvest_.unconfirmed;
    return false;
  }
  harvest_.hits.push_back({search.source, std::move(finding)});
  return true;
}

}  // namespace dxp
