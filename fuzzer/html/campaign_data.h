#pragma once

#include "corpus/base/json.h"
#include "fuzzer/state/campaign_record.h"

namespace dxp {

// The record under a prefix, if there is one. Why a part of it cannot be read goes into `notes`.
std::optional<CampaignRecord> RecordOrNotes(const std::string& prefix,
                                            std::vector<std::string>& notes);

// What page/campaign.js shows.
Json CampaignData(const CampaignRecord& record);

}  // namespace dxp
