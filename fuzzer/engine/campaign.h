// The state of one running campaign. intake.h fills it from the seeds, and loop.h from the search.
#pragma once

#include "fuzzer/engine/coverage_state.h"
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
    return {harness,       corpus,  neuron_profile, coverage.features,
            coverage.seen, *effort, config.search,  config.coverage.ann};
  }

  // Gives a pool up to `count` new searches. `adjust` may change each one first.
  void Fill(SearchPool& pool, size_t count, Rng& rng, const std::function<void(Job&)>& adjust = {});

  // Takes in what a pool's searches brought. Returns whether that was a new finding or coverage.
  bool Commit(BatchResult result);

  // Counts and saves a confirmed mutant of a seed of the corpus.
  state::Buckets::Novelty Record(size_t seed, const Finding& finding);

  const config::CampaignConfig& config;
  const Harness& harness;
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

  Counters counters;
  Scheduler scheduler{{}};

 private:
  void Credit(size_t seed, state::Buckets::Novelty novelty);
};

}  // namespace dxp::engine
