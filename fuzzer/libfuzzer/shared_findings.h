// The findings of all the processes that libFuzzer starts. They come and go, so instead of a log
// each, they take turns at one, and read it again when another has added to it.
#pragma once

#include "fuzzer/state/findings.h"

namespace dxp::libfuzzer {

class SharedFindings {
 public:
  // Throws an InputError.
  SharedFindings(config::StoreConfig config, const Harness& harness);

  state::Buckets::Novelty Record(const Finding& finding);

  // Reads what the other processes have found.
  void Refresh();

  const state::Buckets& mutants() const { return findings_->mutants(); }
  const state::Buckets& untouched() const { return findings_->untouched(); }

 private:
  uintmax_t LogSize() const;
  void Read();
  std::optional<Finding> Rejudge(const state::Logged& logged);

  config::StoreConfig config_;
  const Harness& harness_;

  Path log_;
  std::optional<state::Findings> findings_;
  std::map<Path, Finding> rejudged_;  // Without their values.
  uintmax_t log_size_ = 0;
};

}  // namespace dxp::libfuzzer
