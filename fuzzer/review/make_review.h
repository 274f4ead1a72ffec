#pragma once

// Judges artifacts anew with the models, and finds their causes.

#include "fuzzer/review/review.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {

struct Artifact {
  Path file;
  std::optional<int> true_label;  // As a log records it.
  std::optional<Logged> fatal;    // Its line, if by that it ends the process that runs it.
  bool named = false;  // Whether the user named the file, so that it is an error if it is bad.
};

struct ReviewRequest {
  std::vector<Artifact> artifacts;
  std::optional<Noise> noise;  // A campaign's. Without it, the artifacts' seeds are measured.
  std::function<std::optional<int>(const Root&)> true_label;  // May be empty.
  bool with_causes = true;
  std::function<void(size_t done, size_t total)> progress = [](size_t, size_t) {};
};

// The review refers to the harness. Throws an InputError.
Review MakeReview(const Options& options, const Harness& harness, const ReviewRequest& request);

}  // namespace dxp
