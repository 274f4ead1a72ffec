// From the evidence on one model to its verdict.
#pragma once

#include "fuzzer/config/campaign_config.h"
#include "fuzzer/state/findings.h"
#include "fuzzer/state/verdict.h"

namespace dxp::engine {

// What is known about one model beside the reference.
struct TwinEvidence {
  size_t model = 0;
  std::string obstacle;  // Why it cannot be compared layer by layer; empty if it can.
  std::map<size_t, state::VerdictCause> layer_causes;  // By checkpoint.
  std::vector<state::VerdictCause> other_causes;       // These hold whatever the obstacle.
  Readings readings;
  size_t inputs_checked = 0;
  bool differs_at_other_size = false;
  // Whether its outputs are nothing like the reference's, and only a guess makes them class scores.
  bool far_off = false;
  state::ModelVerdict counts;  // Only its counts of seeds are filled in.
};

struct CampaignFacts {
  const state::BucketExamples& buckets;
  size_t runs = 0;  // Of any model, in this run and earlier ones.
  size_t fatal_inputs = 0;
  std::string cut_short;  // Why too little was checked for a pass; empty if enough was.
};

state::ModelVerdict DecideVerdict(const Harness& harness, const TwinEvidence& evidence,
                                  const CampaignFacts& facts, const config::VerdictConfig& config);

}  // namespace dxp::engine
