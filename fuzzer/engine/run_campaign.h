// The library: one call runs one campaign.
#pragma once

#include <stop_token>

#include "fuzzer/engine/model_call.h"
#include "fuzzer/engine/scheduler.h"
#include "fuzzer/engine/stop_condition.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/state/findings.h"

namespace dxp::engine {

struct Counters {
  size_t runs = 0;
  size_t other_runs = 0;  // Of earlier runs and other processes.
  size_t seeds = 0;       // Judged, without duplicates.
  size_t seeds_differing = 0;
  size_t seeds_fatal = 0;    // Left out, since a runtime dies of them.
  size_t seeds_skipped = 0;  // Left out, since our graph dies of them.
  size_t seeds_late = 0;     // Left out for lack of time.
  size_t seeds_split = 0;    // Of those on which the models agree, in this run or an earlier one.
  size_t entries_added = 0;
  size_t entries_retired = 0;  // Since they add nothing.
  size_t unconfirmed = 0;
  float closest_margin = 0;  // The largest margin that fell short.
};

// How a campaign stands. What it says is on the disk already, unless the store is read-only.
struct Status {
  enum class Event {
    kSaved,  // Not worth a line on the console.
    kSeedsJudged,
    kNews,  // There are new findings or new coverage.
    kPulse,
    kDone,
  };

  Event event = Event::kSaved;
  double seconds = 0;
  Counters counters;
  state::CampaignRecord record;  // Over all runs of this process's shard.
  size_t covered = 0;            // Items, summed over models and criteria.
  size_t features = 0;
  size_t possible_features = 0;
  size_t corpus_inputs = 0;
  size_t corpus_bytes = 0;
  size_t seeds_agreeing = 0;
  size_t seeds_tied = 0;     // Their labels differ by less than the margin.
  size_t seeds_pending = 0;  // Not searched yet.
  size_t new_findings = 0;   // In this run.
  size_t files = 0;          // The artifacts of mutants.
  size_t seed_files = 0;
  std::string logs;  // Their path, with a star if there are several.
  std::optional<std::string>
      suffix;  // Of this process's files in the corpus folder, if it has any.
};

// How often a model misses the true label.
struct WrongTally {
  std::string model;
  std::string what;  // "new finding" or "differing seed"
  size_t wrong = 0;
  size_t total = 0;
};

struct CampaignResult {
  // Whether a verdict fails, or a finding holds that is not the rounding of a healthy twin.
  // Findings of earlier runs count.
  bool failed = false;
  state::Verdicts verdicts;  // One for each model but the first.
  StopReason stop = StopReason::kNone;
  Status status;
  std::optional<state::Findings::Worst> worst;
  state::Findings::Rejudged rejudged;
  size_t logged_seeds = 0;            // The untouched seeds with a finding, in any run.
  size_t fatal_inputs = 0;            // That end the process.
  std::vector<Tally> split_by_class;  // Only where there are two classes.
  std::vector<state::CampaignRecord::Coverage> neighbours;  // For the criterion ann.
  std::vector<std::pair<std::string, MutatorStats>> mutators;
  std::vector<WrongTally> wrong;
  std::vector<std::string> notes;
  std::vector<std::string> unchecked;  // A phrase for each thing that could not be checked.
};

struct Seeds {
  std::vector<Sample> samples;
  std::function<std::optional<int>(const Root&)> true_label;  // May be empty.
};

// A campaign calls these one at a time, but not always from the same thread.
struct Events {
  Messages messages;
  // For each saved mutant, once it is on the disk.
  std::function<void(const Finding&, const Path&)> on_finding = [](const Finding&, const Path&) {};
  std::function<void(const Status&)> on_status = [](const Status&) {};
  // After every few batches, with this run's totals.
  std::function<void(size_t runs, size_t findings)> on_turn = [](size_t, size_t) {};
  CallMonitor* monitor = nullptr;
};

// Judges the seeds, and searches until a limit is reached or the token asks for a stop. It prints
// nothing, installs no signal handler and never ends the process. Campaigns may run at the same
// time, even on one harness, if they write to different folders. Throws an InputError.
CampaignResult RunCampaign(const Harness& harness, Seeds seeds, config::CampaignConfig config,
                           const Events& events = {}, std::stop_token token = {});

}  // namespace dxp::engine
