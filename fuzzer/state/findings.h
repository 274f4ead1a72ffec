// Counts and saves confirmed findings. A process appends to its own log, and follows those of the
// others.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_set>

#include "corpus/base/throttle.h"
#include "fuzzer/config/campaign_config.h"
#include "fuzzer/state/buckets.h"
#include "fuzzer/state/counted_findings.h"
#include "fuzzer/state/findings_log.h"

namespace dxp::state {

class ArtifactWriter {
 public:
  void AddArtifact(const Path& file, std::string bytes, const Path& log, std::string line,
                   std::function<void()> announce);

  // For a finding that gets no file.
  void AddCount(const Path& journal, std::string line);

  // Any thread may call it.
  void Flush();

  // Flushes as often as that is cheap.
  void FlushIfDue();

 private:
  struct Batch {
    std::map<Path, std::string> artifacts;
    std::map<Path, std::vector<std::string>> logs;
    std::map<Path, std::vector<std::string>> journals;
    std::vector<std::function<void()>> announcements;
  };

  std::mutex mutex_;
  Batch batch_;
  Throttle throttle_{0.03};
};

// One finding of each bucket that holds.
struct BucketExample {
  std::string artifact;  // Empty if it has no file.
  std::string node;      // The first that gives NaN, or the one at fault.
  std::string error;     // What the runtime says.
};
using BucketExamples = std::map<std::string, BucketExample>;

class Findings {
 public:
  // Who sees to it that two processes do not write to one log at once.
  enum class Guard { kCaller, kLease };

  // Judges a logged artifact as this run would. With no answer, the log's word stands.
  using Rejudge = std::function<std::optional<Finding>(const Logged&)>;

  // The saved finding with the largest margin. A mutant comes before any seed.
  struct Worst {
    Logged logged;
    std::optional<Finding> finding;  // Unless only the log records it.
  };

  // What became of the artifacts that were found under other settings.
  struct Rejudged {
    size_t holding = 0;
    size_t lapsed = 0;
    std::string change;  // The first thing that differs for one that has lapsed.
  };

  // Throws an InputError if findings cannot be written.
  Findings(config::StoreConfig config, const Harness& harness, Messages messages,
           Guard guard = Guard::kCaller);

  // Takes up the findings of earlier runs that still hold, before any is recorded. Throws an
  // InputError if they are for other models, which a dry run only passes over.
  void Resume(const Rejudge& rejudge = {});

  // Counts a finding, and saves it unless it is known or past a cap. It is on the disk, and is
  // announced, after the next flush.
  Buckets::Novelty Record(const Finding& finding);

  // Saves a finding that shows a cause, whatever the caps say. Returns the name of its file, or ""
  // if it cannot have one.
  std::string RecordWitness(const Finding& finding);

  void Flush() { writer_.Flush(); }
  void FlushIfDue() { writer_.FlushIfDue(); }

  // Takes in what other processes have found.
  void Refresh();

  // Claims this process's files under the prefix, and returns their suffix.
  std::string Claim();

  // These include earlier runs and other processes.
  const Buckets& mutants() const { return mutants_; }
  const Buckets& untouched() const { return untouched_; }
  const BucketExamples& examples() const { return examples_; }
  const std::map<Path, float>& saved() const { return saved_; }  // With their margins.
  const std::optional<Worst>& worst() const { return worst_; }

  size_t found_now() const { return found_now_; }
  const Rejudged& rejudged() const { return rejudged_; }

  // The path of the logs, with a star if there are several.
  std::string Logs() const;

  // For each saved finding, once it is on the disk.
  std::function<void(const Finding&, const Path&)> on_saved = [](const Finding&, const Path&) {};
  // For each finding that this process counts, saved or not. Returns its true label, if known.
  std::function<std::optional<int>(const Finding&)> label = [](const Finding&) {
    return std::nullopt;
  };
  // For each mutant that another process counted, with the hash of its seed.
  std::function<void(uint64_t, Buckets::Novelty)> on_learned = [](uint64_t, Buckets::Novelty) {};

 private:
  void ResumeLog(const Path& log, const Rejudge& rejudge);
  void ResumeLine(Logged logged, const Rejudge& rejudge);
  void Follow();
  void NoteExample(const Finding& finding);
  void CatchUp(uint64_t seed);
  void Learn(const Logged& logged, const Finding* finding, bool same_rule = true);
  void Learn(uint64_t seed, const std::string& bucket);
  void Save(const Finding& finding, std::optional<int> true_label);

  config::StoreConfig config_;
  Workdir workdir_;
  Messages messages_;
  const Harness& harness_;
  Guard guard_;
  Json provenance_;
  std::string provenance_line_;
  std::unique_ptr<Lease> lease_;
  bool claimed_ = false;
  Path own_log_;  // If no other process writes to it.
  std::map<Path, Tail> logs_;
  std::unordered_set<uint64_t> lines_;  // Those that have been taken in.
  CountedFindings counted_;
  ArtifactWriter writer_;
  Throttle refreshing_{0.02};
  Throttle following_{0.05};
  Buckets mutants_;
  Buckets untouched_;
  BucketExamples examples_;
  std::map<Path, float> saved_;
  size_t found_now_ = 0;
  std::optional<Worst> worst_;
  Rejudged rejudged_;
};

// Throws an InputError if -exact_artifact_path names a file that holds anything but an artifact.
void CheckExactPath(const Path& file, const Harness& harness);

}  // namespace dxp::state
