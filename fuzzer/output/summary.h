// The summary that ends a run. It is plain data, so that -fork can join those of its workers.
#pragma once

#include <string>
#include <vector>

#include "fuzzer/config/harness_config.h"
#include "fuzzer/engine/run_campaign.h"

namespace dxp::output {

// For Summary::stop, when the stop came from outside the campaign.
inline constexpr std::string_view kStoppedBySignal = "interrupted";
inline constexpr std::string_view kStoppedOnRequest = "asked to stop";

struct Summary {
  struct Row {
    std::string title;  // Empty where it goes on from the row above.
    std::string text;
  };

  // A process counts these for itself.
  size_t runs = 0;
  size_t found_now = 0;
  std::vector<std::pair<std::string, size_t>> tried;  // Runs by mutator.
  float closest_margin = 0;
  std::vector<engine::WrongTally> wrong;
  std::vector<std::string> unchecked;

  // Processes learn these from each other.
  state::Verdicts verdicts;
  double seconds = 0;
  std::string stop;  // Why the run ended, unless that was at its limit of time or runs.
  bool dry = false;
  size_t campaign_runs = 0;
  size_t searchable = 0;    // Seeds.
  float needed_margin = 0;  // 0 if the oracle has none.
  size_t findings = 0;
  size_t buckets = 0;
  size_t files = 0;
  std::string logs;
  size_t features = 0;
  std::vector<Row> seeds;
  std::vector<Row> worst;
  std::vector<Row> coverage;

  // Takes in the summary of a process that ended later.
  void Join(const Summary& other);
};

// `settings` are for the command that replays the worst finding.
Summary Summarise(const engine::CampaignResult& result, const Harness& harness,
                  const config::HarnessConfig& settings, bool dry);

void PrintSummary(const Summary& summary);

std::string EncodeSummary(const Summary& summary);
Summary DecodeSummary(const std::string& line);

}  // namespace dxp::output
