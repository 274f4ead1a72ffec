// The findings of all the processes that libFuzzer starts. They come and go, so instead of a log
// each, they take turns at one, and read it again when another has added to it.
#pragma once

#include "fuzzer/state/findings.h"

namespace dxp::libfuzzer {

class Recorder {
 public:
  // `state` is the corpus's state folder, or empty. Throws an InputError.
  Recorder(const Options& options, const Harness& harness, Path state);

  Buckets::Novelty Record(const Finding& finding);

  // Reads what the other processes have found.
  void Refresh();

  const Buckets& mutants() const { return findings_->mutants(); }
  const Buckets& untouched() const { return findings_->untouched(); }

 private:
  uintmax_t LogSize() const;
  void Read();
  std::optional<Finding> Rejudge(const Logged& logged);

  const Options& options_;
  const Harness& harness_;
  Path state_;
  Path log_;
  std::optional<Findings> findings_;
  std::map<Path, Finding> rejudged_;  // Without their values.
  uintmax_t log_size_ = 0;
};

}  // namespace dxp::libfuzzer
