#pragma once

// The artifact folder: its files, its logs, and what has been counted without a file. A process
// appends to its own log, and follows those of the others.

#include <functional>
#include <unordered_set>

#include "corpus/lease.h"
#include "corpus/pace.h"
#include "fuzzer/options.h"
#include "fuzzer/triage/buckets.h"
#include "fuzzer/triage/finding.h"
#include "fuzzer/triage/journals.h"

namespace dxp {

struct LogLine;

struct SavedFinding {
  Finding finding;
  Path file;
};

class Findings {
 public:
  // Who sees to it that two processes do not write to one log at once.
  enum class Guard { kCaller, kLease };

  // Takes up what earlier runs found, and throws an InputError if that was for other models.
  // `state` is the campaign's state folder, or empty.
  Findings(const Options& options, const Harness& harness, const Path& state,
           Guard guard = Guard::kCaller);

  // Counts a finding, and saves it unless it is known or past a cap.
  Buckets::Novelty Record(const Finding& finding);

  // Takes in what other processes have found.
  void Refresh();

  // Claims this process's files under the prefix, and returns their suffix.
  std::string Claim();

  // Both include earlier runs and other processes.
  const Buckets& mutants() const { return mutants_; }
  const Buckets& untouched() const { return untouched_; }

  size_t found_now() const { return found_now_; }
  // The saved finding of this run with the largest margin.
  const std::optional<SavedFinding>& worst() const { return worst_; }

  // The path of the logs, with a star if there are several.
  std::string Logs() const;

  std::function<void(const SavedFinding&)> on_saved = [](const SavedFinding&) {};
  // For each finding that this process counts, saved or not. Returns its true label, if known.
  std::function<std::optional<int>(const Finding&)> label = [](const Finding&) {
    return std::nullopt;
  };
  // For each mutant that another process counted, with the hash of its seed.
  std::function<void(uint64_t, Buckets::Novelty)> on_learned = [](uint64_t, Buckets::Novelty) {};

 private:
  Path LogOf(const std::string& suffix) const;
  std::vector<Path> FindLogs() const;
  void Resume();
  void Follow();
  void CatchUp(uint64_t seed);
  void Learn(const LogLine& line);
  void Learn(uint64_t seed, const std::string& bucket);
  Path Save(const Finding& finding, std::optional<int> true_label);

  const Options& options_;
  const Harness& harness_;
  Guard guard_;
  std::string provenance_;
  std::unique_ptr<Lease> lease_;
  bool claimed_ = false;
  Path own_log_;  // If no other process writes to it.
  std::map<Path, Tail> logs_;
  std::unordered_set<uint64_t> lines_;  // Those that have been taken in.
  Journals journals_;
  Pace refreshing_{0.02};
  Pace following_{0.05};
  Buckets mutants_;
  Buckets untouched_;
  size_t found_now_ = 0;
  std::optional<SavedFinding> worst_;
};

}  // namespace dxp
