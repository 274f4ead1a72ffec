#pragma once

// Has a twin edited and judged in turn, until it passes or nothing is left to try.

#include <stop_token>

#include "fuzzer/config/process_config.h"
#include "fuzzer/engine/run_campaign.h"

namespace dxp::analysis {

struct MendRequest {
  config::RunConfig run;  // Its limit on time holds for all of the work.
  Path file;
  std::function<void(std::string bytes)> write;  // Puts the best twin in that file.
  Messages messages;
  engine::CallMonitor* monitor = nullptr;
  std::stop_token token;
};

// A twin on the seeds that the mending did not use.
struct TwinFigures {
  state::ModelVerdict verdict;
  size_t bytes = 0;
  double seconds = 0;  // For one input in its runtime, on one thread.
};

struct MendResult {
  std::vector<std::string> changes;  // Whole sentences.
  TwinFigures before;
  TwinFigures after;
  bool passes = false;
};

// Throws an InputError.
MendResult Mend(const MendRequest& request);

}  // namespace dxp::analysis
