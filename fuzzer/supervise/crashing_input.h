#pragma once

// Finds the one input, of those in flight, that a process died of. Nothing is blamed that is not
// fatal alone in a fresh process.

#include "fuzzer/supervise/crash_report.h"

namespace dxp {

enum class Culprit {
  kNone,
  kNoise,  // An input that was made up to check the models as they loaded.
  kSeed,
  kMutant,
};

// It passes between processes, so it holds no pointer.
struct Ruling {
  Failure failure = Failure::kCrash;
  Culprit culprit = Culprit::kNone;
  uint64_t input = 0;  // Its InputHash.
  size_t found = 0;    // New findings.
  bool interrupted = false;
  std::array<char, 512> bucket{};  // Empty unless a runtime died of the input.
  std::array<char, 1024> answers{};

  // Whether a runtime crashed, with no input to blame.
  bool unexplained() const { return failure == Failure::kCrash && culprit == Culprit::kNone; }
};

// Saves the culprit as a finding and as a hazard. The process must have no other threads. Throws
// an InputError.
Ruling HoldInquest(const RunConfig& run, const Death& death);

// Whether a run without -fork begins again: a seed that crashes is no reason to end it.
bool GoesOnAlone(const Ruling& ruling, const RunConfig& run);

// For a run that ends with this ruling.
int ExitCodeOf(const Ruling& ruling, const RunConfig& run);

}  // namespace dxp
