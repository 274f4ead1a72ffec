#include "fuzzer/search/campaign.h"

#include "fuzzer/process/hazards.h"

namespace dxp {
namespace {

std::vector<int> NeuronCounts(const Harness& harness) {
  std::vector<int> counts;
  counts.reserve(harness.models.size());
  for (const auto& model : harness.models) counts.push_back(model->info().neurons);
  return counts;
}

}  // namespace

Campaign::Campaign(const Options& options, const Harness& harness, const Path& folder, size_t batch,
                   Watch& watch)
    : options(options),
      harness(harness),
      watch(watch),
      batch(batch),
      state(folder.empty() ? Path() : StateFolder(folder)),
      findings(options, harness, state, Findings::Guard::kLease),
      corpus(harness.space, {.bytes = options.max_corpus_mb << 20},
             folder.empty() || options.dry()
                 ? std::nullopt
                 : std::optional(Store(folder, options.shard.Suffix()))),
      survey(NeuronCounts(harness)) {
  for (size_t model = 0; options.ann && model < harness.models.size(); ++model)
    neighbours.emplace_back(harness.classes(), options.ann_threshold);
  findings.on_learned = [this](uint64_t seed, Buckets::Novelty novelty) {
    if (const auto place = places.find(seed); place != places.end()) Credit(place->second, novelty);
  };
}

size_t Campaign::AddNeighbours(const Matrix& scores) {
  size_t added = 0;
  for (size_t model = 0; model < neighbours.size(); ++model)
    added += neighbours[model].Add(scores[model]) ? 1 : 0;
  return added;
}

std::optional<Finding> Campaign::Rejudge(const Logged& logged) const try {
  if (watch.reason() == Stop::kSignal) return std::nullopt;
  const Input input = harness.Read(logged.file);
  if (watch.Bars(HazardHash(input)) || watch.Bars(input.origin.root->hash)) return std::nullopt;
  const Watch::Call call(watch, [&] { return WithSeed(input); });
  return JudgeInput(harness, input);
} catch (const InputError&) {
  return std::nullopt;
}

bool Campaign::Fails() const {
  return findings.mutants().findings() > 0 || findings.untouched().findings() > 0 ||
         counters.seeds_differing > 0 || !watch.perils().findings.empty();
}

void Campaign::Credit(size_t seed, Buckets::Novelty novelty) {
  ++corpus.seeds()[seed].findings;
  if (novelty.seed && !tied.contains(seed)) ++counters.seeds_split;
}

Buckets::Novelty Campaign::Record(size_t seed, const Finding& finding) {
  const Buckets::Novelty novelty = findings.Record(finding);
  if (!novelty.finding) return novelty;
  Credit(seed, novelty);
  if (findings.found_now() == options.max_findings) watch.Halt(Stop::kFindings);
  return novelty;
}

}  // namespace dxp
