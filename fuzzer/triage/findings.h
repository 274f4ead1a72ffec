#pragma once

// The artifact folder: its files, its log, and what has been counted without a file.

#include <functional>

#include "fuzzer/options.h"
#include "fuzzer/triage/buckets.h"
#include "fuzzer/triage/finding.h"

namespace dxp {

struct SavedFinding {
  Finding finding;
  Path file;
};

class Findings {
 public:
  // Takes up what earlier runs found, and throws an InputError if that was for other models.
  // `state` is the campaign's state folder, or empty.
  Findings(const Options& options, const Harness& harness, Path state);

  // Counts a finding, and saves it unless it is known or past a cap.
  Buckets::Novelty Record(const Finding& finding);

  // Both include earlier runs.
  const Buckets& mutants() const { return mutants_; }
  const Buckets& untouched() const { return untouched_; }

  size_t found_now() const { return found_now_; }
  // The saved finding of this run with the largest margin.
  const std::optional<SavedFinding>& worst() const { return worst_; }

  std::function<void(const SavedFinding&)> on_saved = [](const SavedFinding&) {};

 private:
  void Resume();
  Path Save(const Finding& finding);
  void NameJournal(const std::string& first_artifact);

  const Options& options_;
  const Harness& harness_;
  std::string provenance_;
  Path state_;
  Path journal_;  // Of the findings past a cap, so that they are not new again in the next run.
  Buckets mutants_;
  Buckets untouched_;
  size_t found_now_ = 0;
  std::optional<SavedFinding> worst_;
};

}  // namespace dxp
