// How many processes run a campaign, and what each may use.
#pragma once

#include "fuzzer/config/campaign_config.h"
#include "fuzzer/config/harness_config.h"

namespace dxp::config {

// A process whose model hangs cannot return to main, so its supervisor needs these too.
inline constexpr int kExitBadInput = 1;
inline constexpr int kExitMemory = 71;
inline constexpr int kExitInterrupted = 72;

struct ProcessConfig {
  size_t fork = 0;
  bool ignore_crashes = true;
  bool ignore_timeouts = true;
  bool ignore_ooms = true;
  size_t jobs = 0;
  size_t workers = 0;
  size_t processes = 1;  // How many workers share the machine, this one included.
  double timeout = 1200;
  std::optional<size_t> rss_limit_mb;  // If unset, it is sized to the models. 0 is no limit.
  int error_exitcode = 77;
  int timeout_exitcode = 70;
};

// All that a fresh process needs to load the models and take its part in a campaign.
struct RunConfig {
  HarnessConfig harness;
  SeedConfig seeds;
  CampaignConfig campaign;
  ProcessConfig process;
};

}  // namespace dxp::config
