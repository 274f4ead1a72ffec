
#include "fuzzer/engine/campaign.h"

#include "fuzzer/state/provenance.h"

namespace dxp::engine {
namespace {

std::vector<int> NeuronCounts(const Harness& harness) {
  std::vector<int> counts;
  counts.reserve(harness.models.size());
  for (const auto& model : harness.models) counts.push_back(model->info().neurons);
  return counts;
}

// Whether an earlier verdict on the same files rests on inputs that this run does not have.
bool StillStands(const state::ModelVerdict& earlier, const state::ModelVerdict& now,
                 const config::VerdictConfig& config) {
  using Kind = state::VerdictCause::Kind;
  if (earlier.word == state::VerdictWord::kLossy)
    return earlier.seeds > now.seeds &&
           100.0 * earlier.changed > config.max_changed * earlier.seeds;
  return std::ranges::any_of(earlier.causes, [](const state::VerdictCause& cause) {
    return cause.artifact.empty() && (cause.kind == Kind::kNode || cause.kind == Kind::kShape);
  });
}

}  // namespace

Campaign::Campaign(const config::CampaignConfig& config, const Harness& harness, Messages messages,
                   CallMonitor& monitor, std::stop_token token)
    : config(config),
      harness(harness),
      rule_hash(state::RuleHash(state::Provenance(harness))),
      messages(std::move(messages)),
      workdir(config.store.artifact_prefix, config.store.corpus),
      stop(config.limits, std::move(token)),
      runner{harness, BatchSize(harness, config.search.batch), stop, monitor, config.skips},
      findings(config.store, harness, this->messages, state::Findings::Guard::kLease),
      corpus(harness.space, {.bytes = config.search.max_corpus_mb << 20},
             config.store.corpus.empty() || config.store.read_only
                 ? std::nullopt
                 : std::optional(Store(config.store.corpus, config.store.shard.Suffix()))),
      neuron_profile(NeuronCounts(harness)),
      assessor(harness, config.verdict, monitor) {
  if (config.coverage.ann && harness.models[0]->info().scores_vary)
    throw InputError(
        "-coverage=ann needs outputs of one size, but these follow the input. Use another "
        "criterion.");
  for (size_t model = 0; config.coverage.ann && model < harness.models.size(); ++model)
    coverage.neighbours.emplace_back(harness.classes(), config.coverage.ann_threshold);
  findings.on_learned = [this](uint64_t seed, state::Buckets::Novelty novelty) {
    if (const auto place = places.find(seed); place != places.end()) Credit(place->second, novelty);
  };
}

void Campaign::Credit(size_t seed, state::Buckets::Novelty novelty) {
  ++corpus.seeds()[seed].findings;
  if (novelty.seed && !tied.contains(seed)) ++counters.seeds_split;
}

// Each input that spoils such a runtime costs a fresh process, and one is proof enough.
void Campaign::StopIfStateful(const Finding& finding) {
  if (finding.confirmed.verdict.kind == Verdict::Kind::kError &&
      std::ranges::any_of(harness.models, &Model::KeepsState))
    stop.Stop(StopReason::kState);
}

void Campaign::RecordSeed(const Finding& finding) {
  findings.Record(finding);
  StopIfStateful(finding);
}

state::Verdicts Campaign::Verdicts(bool at_end) const {
  CampaignFacts facts{findings.examples(), counters.runs + counters.other_runs,
                      config.skips.findings.size()};
  size_t tries = earlier_tries;
  for (const auto& [name, spent] : scheduler.Totals()) tries += spent.runs;
  const bool out_of_time = stop.reason() == StopReason::kTime;
  if (at_end && tries == 0 && (counters.seeds_late > 0 || (out_of_time && config.limits.runs != 0)))
    facts.cut_short = out_of_time ? "the time ran out before the search began"
                                  : "the run ended before the search began";
  state::Verdicts verdicts = assessor.Verdicts(facts);
  for (size_t i = 0; i < std::min(verdicts.size(), earlier_verdicts.size()); ++i) {
    if (verdicts[i].word < earlier_verdicts[i].word &&
        StillStands(earlier_verdicts[i], verdicts[i], config.verdict))
      verdicts[i] = earlier_verdicts[i];
  }
  return verdicts;
}

state::Buckets::Novelty Campaign::Record(size_t seed, const Finding& finding) {
  const state::Buckets::Novelty novelty = findings.Record(finding);
  StopIfStateful(finding);
  if (!novelty.finding) return novelty;
  Credit(seed, novelty);
  layer_checks.Queue({std::make_shared<Input>(finding.input), {}, true});
  if (findings.found_now() == config.store.max_findings) stop.Stop(StopReason::kFindings);
  return novelty;
}

void Campaign::Fill(SearchPool& pool, size_t count, Rng& rng,
                    const std::function<void(Job&)>& adjust) {
  for (PlannedJob& planned : scheduler.Plan(count, rng)) {
    if (adjust) adjust(planned.job);
    Seed& seed = corpus.seeds()[planned.job.parent.seed];
    ++seed.searches;
    pool.Add(std::move(planned), findings.mutants().Of(seed.root.hash()), Rng(rng.Next()));
  }
}

bool Campaign::Commit(BatchResult result) {
  bool progress = false;
  for (const BatchResult::Hit& hit : result.hits) {
    const state::Buckets::Novelty novelty = Record(hit.seed, hit.finding);
    result.spent[hit.mutator] +=
        {.seeds = novelty.seed, .buckets = novelty.bucket, .findings = novelty.finding};
    progress |= novelty.finding;
  }
  for (BatchResult::Discovery& discovery : result.discoveries) {
    const size_t features =
        coverage.seen.Add(discovery.features) + coverage.AddNeighbours(discovery.scores);
    if (features == 0) continue;
    ++result.spent[discovery.mutator].discoveries;
    layer_checks.Queue({discovery.input});
    if (corpus.Keep(discovery.seed, std::move(discovery.input), features)) ++counters.entries_added;
    progress = true;
  }
  for (InputPtr& input : result.climbed) layer_checks.Queue({std::move(input), {}, true});
  for (const BatchResult::Ended& ended : result.ended) {
    float& distance = corpus.seeds()[ended.seed].distance;
    distance = std::min(distance, ended.result.lead);
    if (ended.learn) ended.learn(ended.result);
  }
  for (size_t mutator = 0; mutator < result.spent.size(); ++mutator) {
    scheduler.Credit(mutator, result.spent[mutator]);
    counters.runs += result.spent[mutator].runs;
  }
  counters.unconfirmed += result.unconfirmed;
  counters.closest_margin = std::max(counters.closest_margin, result.closest_margin);
  return progress;
}

}  // namespace dxp::engine
