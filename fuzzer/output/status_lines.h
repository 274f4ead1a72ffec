// What a campaign prints as it goes, in libFuzzer's shape where libFuzzer has one.
#pragma once

#include "fuzzer/engine/run_campaign.h"

namespace dxp::output {

// The inputs, the models and the valid changes, as they were inferred or set.
void PrintSetting(const Harness& harness, bool with_constraints);

void PrintStatusLine(const engine::Status& status);

// "seed.png: a.onnx says 7, b.onnx says 2 (margin 3.140). Test unit written to FILE"
void PrintSaved(const Finding& finding, const Path& file, const Harness& harness);

// The closing lines that other programs read.
void PrintCoverage(const std::vector<state::CampaignRecord::Coverage>& coverage);
void PrintFinalStats(const engine::CampaignResult& result, double slowest_call,
                     double seconds_in_models);

}  // namespace dxp::output
