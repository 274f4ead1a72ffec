#pragma once

// What the gate makes of old and fresh findings. It decides on buckets, since a search of new
// models finds an old fault again on other inputs.

#include "fuzzer/analysis/accepted_buckets.h"
#include "fuzzer/analysis/rechecker.h"
#include "fuzzer/config/gate_config.h"
#include "fuzzer/state/verdict.h"

namespace dxp::analysis {

enum class Standing { kFixed, kStillFailing, kNew, kEnded, kNotJudged };
enum class Outcome { kPassed, kFailed, kAccepted, kBelowMargin, kIgnored, kRounding };

// As the JSON spells them.
std::string ToString(Standing standing);
std::string ToString(Outcome outcome);

struct GateBucket {
  std::string name;
  Standing standing = Standing::kFixed;
  Outcome outcome = Outcome::kPassed;
  std::string reason;               // Why one that holds does not fail the gate.
  std::vector<Rechecked> findings;  // Those that hold, the worst first, or else those not judged.
};

// Seeds that differ untouched count as split, or a model that is wrong on all would split none.
struct SplitShare {
  size_t split = 0;
  size_t seeds = 0;

  double percent() const { return seeds == 0 ? 0 : 100.0 * split / seeds; }
};

struct GateVerdict {
  state::ModelVerdict verdict;
  Outcome outcome = Outcome::kPassed;
  std::string reason;  // Why a bad one does not fail the gate.
};

struct GateEvidence {
  state::Verdicts verdicts;
  state::Verdicts old_verdicts;  // As the old campaign recorded them, if it did.
  double max_changed = 0;        // In percent.
  std::vector<Rechecked> old;
  std::optional<std::vector<Rechecked>> fresh;  // Nothing if none were looked for.
  std::optional<SplitShare> old_split;
  std::optional<SplitShare> split;
  std::string fatal;         // How a model died, if that kept it from being loaded.
  std::string search_fault;  // Why the search proves nothing; empty if it is valid.
};

struct GateResult {
  config::GateConfig config;
  std::vector<GateVerdict> verdicts;

  // Old artifacts are fixed, ended or still failing. Fresh ones are new, or found again in an old
  // bucket.
  std::vector<Rechecked> fixed;
  std::vector<Rechecked> ended;
  std::vector<Rechecked> still_failing;
  std::vector<Rechecked> found_again;
  std::vector<Rechecked> added;
  std::vector<Rechecked> not_judged;
  std::vector<GateBucket> buckets;  // The worst first.
  std::vector<Acceptance> unused;   // Entries that match no finding that holds.
  bool searched = false;
  std::optional<SplitShare> old_split;
  std::optional<SplitShare> split;
  bool too_many_split = false;
  bool rejected = false;               // Whether the models fail, and not only the gate's own work.
  std::vector<std::string> unchecked;  // What kept the gate from its work.
  std::vector<std::string>
      failures;  // A phrase each; none if the gate passes. It ends with `unchecked`.
};

// For a gate that did not get as far as a result.
GateResult Unfinished(const std::string& why, const config::GateConfig& config);

GateResult Decide(const GateEvidence& evidence, const std::vector<Acceptance>& accepted,
                  const config::GateConfig& config);

}  // namespace dxp::analysis
