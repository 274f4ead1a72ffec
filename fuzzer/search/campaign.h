#pragma once

// Everything that a run knows. intake.h fills it from the seeds, and loop.h from the search.

#include <unordered_map>

#include "corpus/corpus.h"
#include "coverage/feature_map.h"
#include "coverage/neighbours.h"
#include "fuzzer/review/noise.h"
#include "fuzzer/search/progress.h"
#include "fuzzer/search/scheduler.h"
#include "fuzzer/triage/findings.h"
#include "fuzzer/watch.h"
#include "mutators/core/mutator.h"
#include "mutators/core/neuron_profile.h"

namespace dxp {

struct Counters {
  size_t runs = 0;
  size_t other_runs = 0;  // Of earlier runs and other processes.
  size_t seeds = 0;       // Judged, without duplicates.
  size_t seeds_differing = 0;
  size_t seeds_fatal = 0;   // Left out, since a runtime dies of them.
  size_t seeds_barred = 0;  // Left out, since our graph dies of them.
  size_t seeds_late = 0;    // Left out for lack of time.
  size_t seeds_split = 0;   // Of those on which the models agree, in this run or an earlier one.
  size_t entries_added = 0;
  size_t entries_retired = 0;  // Since they add nothing.
  size_t unconfirmed = 0;
  float closest_margin = 0;  // The largest margin that fell short.
};

struct Campaign {
  // `folder` is the corpus folder, or empty. Throws an InputError.
  Campaign(const Options& options, const Harness& harness, const Path& folder, size_t batch,
           Watch& watch);

  Scene scene() const {
    return {harness, corpus, survey, features, seen, *effort, options, options.ann};
  }

  // Takes in a confirmed mutant of a seed of the corpus.
  Buckets::Novelty Record(size_t seed, const Finding& finding);

  // Judges a logged artifact, unless it is gone, is known to be fatal, or the user wants an end.
  std::optional<Finding> Rejudge(const Logged& logged) const;

  // Whether any finding is known to hold, from this run or an earlier one.
  bool Fails() const;

  // Notes a mutant that was counted, here or by another process, for a seed of the corpus.
  void Credit(size_t seed, Buckets::Novelty novelty);

  // For -coverage=ann: returns for how many models these scores are new.
  size_t AddNeighbours(const Matrix& scores);

  // The seeds on which all models give one label.
  size_t seeds_agreeing() const { return corpus.seeds().size() - tied.size(); }

  const Options& options;
  const Harness& harness;
  Watch& watch;
  size_t batch;
  Path state;  // Empty without a corpus folder.
  Findings findings;
  Corpus corpus;
  std::unordered_map<uint64_t, size_t> places;  // Of the corpus's seeds, by hash.
  // Seeds whose labels differ by less than the margin. They are searched, but not counted as split.
  std::set<size_t> tied;
  std::vector<std::pair<RootRef, int>> reference_labels;  // With -labels, for every judged seed.
  Survey survey;
  FeatureMap features{{}, {}, {}};
  Bitmap seen;
  Bitmap seen_by_seeds;
  std::vector<Neighbours> neighbours;  // By model, with -coverage=ann.
  size_t thinned = 0;  // The number of entries after the needless ones were last retired.
  std::shared_ptr<Effort> effort = std::make_shared<Effort>();
  Noise noise;
  Progress progress;
  Counters counters;
  Scheduler scheduler{{}};
};

}  // namespace dxp
