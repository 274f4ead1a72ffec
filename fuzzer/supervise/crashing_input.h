#pragma once

// Finds the one input, of those in flight, that a process died of. Nothing is blamed that is not
// fatal alone in a fresh process.

#include "fuzzer/supervise/crash_report.h"

namespace dxp::supervise {

enum class CrashInput {
  kNone,
  kNoise,  // An input that was made up to check the models as they loaded.
  kSeed,
  kMutant,
};

// It passes between processes, so it holds no pointer.
struct CrashCause {
  Failure failure = Failure::kCrash;
  CrashInput blamed = CrashInput::kNone;
  uint64_t input = 0;  // Its InputHash.
  size_t found = 0;    // New findings.
  bool interrupted = false;
  std::array<char, 512> bucket{};  // Empty unless a runtime died of the input.
  std::array<char, 1024> answers{};

  // Whether a runtime crashed, with no input to blame.
  bool unexplained() const { return failure == Failure::kCrash && blamed == CrashInput::kNone; }
};

// Adds that input to the crash log. It is saved as a finding if a runtime died of it, and as a
// suspect if our graph did. The process must have no other threads. Throws an InputError.
CrashCause FindCrashingInput(const config::RunConfig& run, const CrashReport& crash);

// Whether a run without -fork begins again: a seed that crashes is no reason to end it.
bool GoesOnAlone(const CrashCause& cause, const config::RunConfig& run);

// For a run that ends with this cause.
int ExitCodeOf(const CrashCause& cause, const config::RunConfig& run);

}  // namespace dxp::supervise
