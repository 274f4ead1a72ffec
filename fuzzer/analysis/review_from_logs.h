// Reviews findings from their log lines, for when the models are not at hand or would die of them.
#pragma once

#include "fuzzer/analysis/review.h"
#include "fuzzer/state/campaign_record.h"

namespace dxp::analysis {

// A review for when the models are not at hand. It takes the logs' word for every finding, and has
// a bucket in place of each cause. Throws an InputError, also if no campaign wrote to the prefix.
Review ReviewFromLogs(const std::string& prefix);

// Adds findings that end the process, from their log lines, as the first causes. They are not run.
void AddFatalCauses(const config::HarnessConfig& settings, const std::vector<state::Logged>& fatal,
                    Review& review);

// The record under a prefix, if there is one. Why a part of it cannot be read goes into `notes`.
std::optional<state::CampaignRecord> RecordOrNotes(const std::string& prefix,
                                                   std::vector<std::string>& notes);

}  // namespace dxp::analysis
