#pragma once

// Runs inputs that may be fatal, one at a time and each model in turn, in a fresh child process.

#include "fuzzer/watch.h"
#include "harnesses/harness.h"

namespace dxp {

struct Step {
  const Input* input = nullptr;
  size_t model = 0;
  bool graph = false;  // Our own graph with its gradient, in place of the runtime.
};

struct Fatality {
  size_t step = 0;
  Failure failure = Failure::kCrash;
  std::string what;  // As in Death.
};

// The user has asked for an end while a trial ran.
struct Interruption : std::exception {};

class Trial {
 public:
  // `death` says which seeds the models are better not loaded with, and what the memory limit is.
  Trial(Options options, const Death& death);

  // The first step that the child does not survive. Throws an InputError if the models cannot be
  // loaded at all, and an Interruption.
  std::optional<Fatality> Run(const std::vector<Step>& steps);

  // Loads the models into this process, in the way that the last child survived.
  LoadedHarness LoadModels(Watch& watch);

  // Known after LoadModels.
  uint64_t models_hash() const { return models_hash_; }

 private:
  struct Report;

  int RunSteps(const std::vector<Step>& steps, Report& report);

  Options options_;
  std::set<uint64_t> suspects_;
  size_t attempt_;  // 0 loads with the usual seeds, and each later one with another single seed.
  uint64_t models_hash_ = 0;
};

}  // namespace dxp
