#include "fuzzer/libfuzzer/searches.h"

#include "fuzzer/search/consult.h"
#include "mutators/strategy.h"

namespace dxp::libfuzzer {

Searches::Searches(Campaign& campaign)
    : campaign_(campaign), costs_(EstimateCosts(campaign.scene())) {
  campaign.scheduler = Scheduler(MakeMutators(campaign.options.strategy, campaign.scene()));
}

std::optional<Input> Searches::Next(const Offer& offer, Rng& rng) {
  if (std::exchange(judging_, false)) searches_.pop_back();
  Fill(offer, rng);
  const auto first_to_judge = [&] {
    Reap();
    return std::ranges::find(searches_, Question::Kind::kJudge,
                             [](const Search& search) { return search.lineage.question().kind; });
  };
  auto search = first_to_judge();
  if (search == searches_.end()) {
    Step();
    search = first_to_judge();
  }
  if (search == searches_.end()) return std::nullopt;
  searches_.splice(searches_.end(), searches_, search);
  judging_ = true;
  return search->lineage.input();
}

void Searches::Tell(Outcome outcome) {
  if (!std::exchange(judging_, false)) return;
  Search& search = searches_.back();
  const Buckets::Novelty& novelty = outcome.novelty;
  campaign_.scheduler.Credit(search.planned.mutator, {.cost = costs_.judge,
                                                      .runs = 1,
                                                      .seeds = novelty.seed,
                                                      .buckets = novelty.bucket,
                                                      .findings = novelty.finding,
                                                      .discoveries = outcome.discovery});
  search.lineage.Reply(std::move(outcome.answer));
}

void Searches::Reap() {
  std::erase_if(searches_, [&](Search& search) {
    if (!search.task->done()) return false;
    const Job& job = search.planned.job;
    const Result result = search.task->await_resume();
    float& distance = campaign_.corpus.seeds()[job.parent.seed].distance;
    distance = std::min(distance, result.lead);
    if (job.learn) job.learn(result);
    campaign_.scheduler.Credit(search.planned.mutator, {.searches = 1});
    ++ended_;
    return true;
  });
}

// The pool grows as searches end, so that the first findings do not wait for a full one.
void Searches::Fill(const Offer& offer, Rng& rng) {
  const size_t capacity = std::min(campaign_.batch, 1 + ended_);
  if (searches_.size() >= capacity) return;
  for (PlannedJob& planned : campaign_.scheduler.Plan(capacity - searches_.size(), rng)) {
    Job& job = planned.job;
    // A mutator that keeps notes on its parents must also choose them.
    if (!job.learn && rng.Chance(0.5F)) job.parent = offer().value_or(job.parent);
    Seed& seed = campaign_.corpus.seeds()[job.parent.seed];
    ++seed.searches;
    Lineage lineage(campaign_.harness, seed.root, {seed.label, seed.outputs}, job.parent.entry,
                    job.constraint, Rng(rng.Next()));
    Search& search = searches_.emplace_back(std::move(planned), std::move(lineage));
    search.task.emplace(search.planned.job.search(search.lineage)).Start();
  }
}

void Searches::Step() {
  std::map<std::pair<int, Question::Kind>, std::vector<Search*>> groups;
  for (Search& search : searches_) {
    const Question& question = search.lineage.question();
    groups[{question.model, question.kind}].push_back(&search);
  }
  for (const auto& [key, group] : groups) {
    std::vector<const Question*> questions;
    for (const Search* search : group) questions.push_back(&search->lineage.question());
    const double cost = WayOf(*questions[0], costs_).cost;
    const Watch::Call call(campaign_.watch);  // libFuzzer does not time its mutator.
    std::vector<Answer> answers = Consult(campaign_.harness, costs_, questions);
    for (size_t row = 0; row < group.size(); ++row) {
      campaign_.scheduler.Credit(group[row]->planned.mutator, {.cost = cost, .runs = 1});
      group[row]->lineage.Reply(std::move(answers[row]));
    }
  }
}

}  // namespace dxp::libfuzzer
