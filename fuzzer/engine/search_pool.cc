
#include "fuzzer/engine/search_pool.h"

namespace dxp::engine {
namespace {

// How a question for scores or a slope is answered, and at what price.
Costs::Way WayOf(const Question& question, const Costs& costs) {
  if (question.kind == Question::Kind::kClimb) return {costs.climb[question.model]};
  return (question.kind == Question::Kind::kSlope ? costs.slope : costs.score)[question.model];
}

Answer AnswerClimb(const Harness& harness, const Question& question) {
  Answer answer{.gradient = Point(question.input.size())};
  try {
    std::tie(answer.objective, answer.gradient) =
        harness.Twin(question.model).Slope(question.climb, question.input);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return answer;  // The layer checks report an input on which our graph fails.
  }
  return answer;
}

// Answers questions of one kind, kScore or kSlope, about one model in one pass.
std::vector<Answer> AnswerQuestions(const Harness& harness, const Costs& costs,
                                    const std::vector<const Question*>& questions) {
  const Question& first = *questions[0];
  const bool slope = first.kind == Question::Kind::kSlope;
  Request request{.graph_will_do = WayOf(first, costs).graph_will_do};
  for (const Question* question : questions) {
    request.inputs.emplace_back(question->input);
    if (!slope) continue;
    request.objectives.push_back(question->objective);
    request.supports.push_back(question->support);
  }
  Response response = harness.models[first.model]->Run(request);
  std::vector<Answer> answers(questions.size());
  for (size_t row = 0; row < answers.size(); ++row) {
    Answer& answer = answers[row];
    answer.scores = Matrix(1, response.scores.columns);
    std::ranges::copy(response.scores[row], answer.scores.data.begin());
    if (!slope) continue;
    answer.objective = response.objectives[row];
    answer.gradient = response.TakeGradient(row);
  }
  return answers;
}

// Overheads, in multiply-adds: of a call into a runtime or LibTorch, and of handling a value.
constexpr double kCall = 4e6;
constexpr double kValue = 400;

// Vector kernels work on this many inputs at once, so a remainder waits for the next batch.
constexpr size_t kGranule = 16;

constexpr size_t kJudging = 0;
constexpr size_t kClimbing = 1;

// Questions of one group can share a pass.
size_t GroupOf(const Question& question) {
  if (question.kind == Question::Kind::kJudge) return kJudging;
  if (question.kind == Question::Kind::kClimb) return kClimbing;
  return 2 + (2 * question.model) + (question.kind == Question::Kind::kSlope ? 1 : 0);
}

}  // namespace

Costs EstimateCosts(const SearchContext& context) {
  const Harness& harness = context.harness;
  double largest = 0;
  for (const auto& model : harness.models) largest = std::max(largest, model->info().cost);
  const double handling = kValue * context.corpus.seeds()[0].root->values.size();
  Costs costs{.judge = handling};
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    const double work = info.white_box() ? info.cost : largest;
    const double graph =
        !info.white_box() ? 0 : work + (info.on_lane_kernels ? 0 : std::min(3 * work, kCall));
    const double runtime = info.scored_by_runtime ? work + kCall : 0;
    const bool faithful =
        info.white_box() && context.neuron_profile.GraphIsFaithful(&model - harness.models.data());
    const bool by_graph = !info.scored_by_runtime || (faithful && info.on_lane_kernels);
    costs.score.push_back({handling + (by_graph ? graph : runtime), by_graph});
    costs.slope.push_back({handling + (2 * graph) + (faithful ? 0 : runtime), faithful});
    costs.climb.push_back(handling + (3 * work) + (10 * kCall));
    costs.judge += graph + runtime;
  }
  const double unit = costs.judge / harness.models.size();
  for (Costs::Way& way : costs.score) way.cost /= unit;
  for (Costs::Way& way : costs.slope) way.cost /= unit;
  for (double& cost : costs.climb) cost /= unit;
  costs.judge /= unit;
  return costs;
}

SearchPool::SearchPool(const SearchContext& context, const Runner& runner, size_t batch,
                       size_t mutators)
    : context_(context), batch_(batch), runner_(runner), costs_(EstimateCosts(context)) {
  result_.spent.resize(mutators);
}

// The pool grows as searches end, so that the first findings do not wait for a full one. A small
// batch means a costly model, on which it is always better to finish a few than to begin many.
size_t SearchPool::Capacity() const {
  return std::min((batch_ > 4 ? kBatchesInPool : 1) * batch_, 2 + (2 * ended_));
}

void SearchPool::Add(PlannedJob planned, std::vector<std::string_view> known, Rng rng) {
  const Job& job = planned.job;
  const Seed& seed = context_.corpus.seeds()[job.parent.seed];
  if (runner_.skips.SkipsSeed(seed.root->hash)) {
    ++skipped_;
    result_.spent[planned.mutator] += {.cost = costs_.judge, .searches = 1};
    result_.ended.push_back({{planned.mutator, job.parent.seed}, {}, job.learn});
    return;
  }
  skipped_ = 0;
  Lineage lineage(context_.harness, seed.root, {seed.label, seed.outputs}, job.parent.entry,
                  job.constraint, rng);
  searches_.push_back({{planned.mutator, job.parent.seed},
                       std::move(planned.job),
                       seed.root,
                       std::move(lineage),
                       std::move(known)});
}

void SearchPool::Prepare(size_t runs) {
  allowance_ = runs;
  if (std::exchange(seen_synced_, context_.seen.count()) != context_.seen.count())
    seen_ = context_.seen;
}

void SearchPool::StartSearches() {
  for (Search& search : searches_) {
    if (search.task) continue;
    search.since = tick_;
    search.task.emplace(search.job.search(search.lineage)).Start();
    Update(search);
  }
}

void SearchPool::CollectEnded() {
  std::erase_if(searches_, [&](Search& search) {
    if (!search.done) return false;
    ++ended_;
    ++result_.spent[search.source.mutator].searches;
    result_.ended.push_back(
        {search.source, search.task->await_resume(), std::move(search.job.learn)});
    return true;
  });
}

void SearchPool::Run() {
  StartSearches();
  // Only whole batches are worth their overhead, unless the run has no more to spend.
  const size_t least = allowance_ < kBatchesInPool * batch_ ? 1 : (batch_ + 1) / 2;
  for (size_t left = allowance_; !runner_.stop.stopped(); ++tick_) {
    CollectEnded();
    if (left < least || searches_.empty()) break;
    const Batch batch = NextBatch(std::min(left, batch_));
    batch[0]->lineage.question().kind == Question::Kind::kJudge ? Judge(batch) : Evaluate(batch);
    left -= batch.size();
  }
}

std::optional<Input> SearchPool::NextToJudge() {
  searches_.remove_if([&](const Search& search) { return &search == awaiting_; });
  awaiting_ = nullptr;
  StartSearches();
  const auto first_to_judge = [&] {
    CollectEnded();
    return std::ranges::find(searches_, kJudging, &Search::group);
  };
  auto search = first_to_judge();
  if (search == searches_.end()) {
    std::map<size_t, Batch> groups;
    for (Search& one : searches_) groups[one.group].push_back(&one);
    for (const auto& [group, batch] : groups) Evaluate(batch);
    search = first_to_judge();
  }
  if (search == searches_.end()) return std::nullopt;
  searches_.splice(searches_.end(), searches_, search);
  awaiting_ = &*search;
  return search->lineage.input();
}

void SearchPool::AnswerLast(Answer answer, const MutatorStats& earned) {
  if (awaiting_ == nullptr) return;
  result_.spent[awaiting_->source.mutator] += earned;
  Reply(*std::exchange(awaiting_, nullptr), std::move(answer), costs_.judge);
}

BatchResult SearchPool::TakeResult() {
  return std::exchange(result_, {.spent = std::vector<MutatorStats>(result_.spent.size())});
}

// The group that has waited most in sum, so that large groups go first and none starves.
SearchPool::Batch SearchPool::NextBatch(size_t most) {
  std::vector<size_t> waits(2 + (2 * context_.models()));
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

ModelCall SearchPool::Watched(std::span<Search* const> batch) const {
  return ModelCall(runner_.monitor, [batch] {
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

void SearchPool::Update(Search& search) {
  search.done = search.task->done();
  search.group = GroupOf(search.lineage.question());
}

void SearchPool::Reply(Search& search, Answer answer, double cost) {
  result_.spent[search.source.mutator] += {.cost = cost, .runs = 1};
  search.since = tick_ + 1;
  search.lineage.Reply(std::move(answer));
  Update(search);
}

void SearchPool::Evaluate(const Batch& batch) {
  std::vector<const Question*> questions;
  for (const Search* search : batch) questions.push_back(&search->lineage.question());
  const double cost = WayOf(*questions[0], costs_).cost;
  std::vector<Answer> answers;
  {
    const ModelCall call = Watched(batch);
    if (batch[0]->group == kClimbing) {
      for (const Question* one : questions) answers.push_back(AnswerClimb(context_.harness, *one));
    } else {
      answers = AnswerQuestions(context_.harness, costs_, questions);
    }
  }
  for (size_t row = 0; row < batch.size(); ++row) {
    const Question& question = *questions[row];
    if (question.kind == Question::Kind::kSlope && question.objective.of_scores()) {
      const bool zero = std::ranges::all_of(answers[row].gradient, [](float x) { return x == 0; });
      result_.spent[batch[row]->source.mutator] += {.gradients = 1, .zero_gradients = zero};
    }
    Reply(*batch[row], std::move(answers[row]), cost);
  }
}

void SearchPool::Judge(const Batch& batch) {
  Request request{.taps = context_.features.size() > 0 ? Taps::kNeurons : Taps::kNone};
  for (const Search* search : batch) request.inputs.emplace_back(search->lineage.question().input);
  BatchOutputs outputs;
  {
    const ModelCall call = Watched(batch);
    const bool covers =
        std::ranges::any_of(batch, [](const Search* one) { return one->job.seeks_coverage; });
    outputs = RunModels(context_.harness, request, /*spares_graphs=*/!covers);
  }
  std::vector<Feature> features;
  for (size_t row = 0; row < batch.size(); ++row) {
    Search& search = *batch[row];
    if (search.job.checks_layers)
      result_.climbed.push_back(std::make_shared<Input>(search.lineage.input()));
    Answer answer{.scores = ScoresOf(outputs, row)};
    const Verdict verdict =
        context_.harness.oracle->Judge(answer.scores, search.lineage.reference());
    if (verdict.is_finding() || outputs.HasOtherFault(row)) {
      answer.found = Confirm(search, verdict);
    } else {
      result_.closest_margin = std::max(result_.closest_margin, verdict.margin);
      FeaturesOf(outputs, row, context_.features, features);
      std::erase_if(features, [&](Feature feature) { return !seen_.Add(feature); });
      if (!features.empty() || context_.by_neighbours) {
        result_.discoveries.push_back({search.source,
                                       std::make_shared<Input>(search.lineage.input()), features,
                                       answer.scores});
      }
    }
    Reply(search, std::move(answer), costs_.judge);
  }
}

bool SearchPool::Confirm(Search& search, const Verdict& verdict) {
  const int label = search.lineage.label();
  if (verdict.is_finding() &&
      std::ranges::count(search.known, DisagreementBucket(label, verdict.labels)) > 0)
    return true;
  const Input input = search.lineage.input();
  const ModelCall call(runner_.monitor, [&] { return std::vector{input}; });
  Finding finding = ConfirmFinding(context_.harness, input, &search.lineage.reference());
  if (!finding.holds()) {
    ++result_.unconfirmed;
    return false;
  }
  result_.hits.push_back({search.source, std::move(finding)});
  return true;
}

}  // namespace dxp::engine
