// The body of LLVMFuzzerTestOneInput: runs the models on one input, shows libFuzzer its features,
// and confirms and records a finding.
#pragma once

#include "fuzzer/libfuzzer/session.h"

namespace dxp::libfuzzer {

// What came of running one input.
struct Outcome {
  Answer answer;
  state::Buckets::Novelty novelty;
  bool discovery = false;  // Whether it reached a new feature.
};

class Judge {
 public:
  explicit Judge(Session& session);

  // `new_bytes` is the size of a mutant that has just been made, or 0 for a file. It aborts on a
  // finding that is to be a crash.
  Outcome Run(const Input& input, size_t new_bytes);

 private:
  // The runtimes' word on an untouched seed.
  struct Untouched {
    Reference reference;
    bool differs = false;
  };

  const Untouched& SeedOf(const RootPtr& root);
  void Replay(const Input& input);
  void Decide(const Input& input, bool other_fault, Outcome& outcome);
  bool HasRoom(size_t new_bytes);

  Session& session_;
  const Harness& harness_;
  std::unordered_map<uint64_t, Untouched> roots_;
  std::vector<Feature> features_;
  size_t corpus_bytes_;
  size_t found_ = 0;
  bool full_ = false;
};

}  // namespace dxp::libfuzzer
