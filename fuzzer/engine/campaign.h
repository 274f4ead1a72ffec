// The state of one running campaign. intake.h fills it from the seeds, and loop.h from the search.
#pragma once

#include "fuzzer/engine/coverage_state.h"
#include "fuzzer/engine/layer_checks.h"
#include "fuzzer/engine/progress.h"
#include "fuzzer/engine/run_campaign.h"
#include "fuzzer/engine/search_pool.h"

namespace dxp::engine {

struct Campaign {
  // The references must outlive it. Throws an InputError.
  Campaign(const config::CampaignConfig& config, const Harness& harness, Messages messages,
           CallMonitor& monitor, std::stop_token token = {});

  // What the mutators may see of it.
  SearchContext context() const {
    return {harness, corpus,        neuron_profile,      coverage.features, coverage.seen,
            *effort, config.search, config.coverage.ann, layer_targets};
  }

  // Gives a pool up to `count` new searches. `adjust` may change each one first.
  void Fill(SearchPool& pool, size_t count, Rng& rng, const std::function<void(Job&)>& adjust = {});

  // Takes in what a pool's searches brought. Returns whether that was a new finding or coverage.
  bool Commit(BatchResult result);

  // Counts and saves an untouched seed on which the models differ.
  void RecordSeed(const Finding& finding);

  // Counts and saves a confirmed mutant of a seed of the corpus.
  state::Buckets::Novelty Record(size_t seed, const Finding& finding);

  // As they stand now. At the end, a run that had no time for its work is `unknown`.
  state::Verdicts Verdicts(bool at_end) const;

  const config::CampaignConfig& config;
  const Harness& harness;
  const std::string rule_hash;
  const Messages messages;
  const state::Workdir workdir;
  StopCondition stop;
  const Runner runner;

  // These are stored, and so outlast the run.
  state::Findings findings;
  Corpus corpus;
  CoverageState coverage;
  std::shared_ptr<Effort> effort = std::make_shared<Effort>();
  Progress progress;

  // These are worked out from the seeds.
  std::unordered_map<uint64_t, size_t> places;  // Of the corpus's seeds, by hash.
  std::set<size_t> tied;  // Seeds that differ by less than the margin. They never count as split.
  NeuronProfile neuron_profile;
  Noise noise;

  std::vector<uint64_t> measured_seeds;  // Those on which the twins' losses were measured.
  std::vector<LayerTarget> layer_targets;

  Assessor assessor;
  LayerChecks layer_checks{*this};
  std::vector<state::VerdictWord> said_verdicts;
  state::Verdicts earlier_verdicts;  // Under the same settings.
  size_t earlier_tries = 0;          // The runs that earlier searches have made.
  Counters counters;
  Scheduler scheduler{{}};

 private:
  void StopIfStateful(const Finding& finding);
  void Credit(size_t seed, state::Buckets::Novelty novelty);
};

}  // namespace dxp::engine
