#pragma once

// The flags of cli/campaign_flags.cc.

#include <cstddef>
#include <string>

namespace dxp {

// A process's place among those that share a campaign.
struct Shard {
  size_t index = 0;
  size_t count = 1;

  // What its own files have in their names: ".3", or nothing for a process that works alone.
  std::string Suffix() const { return count > 1 ? '.' + std::to_string(index) : ""; }
};

struct CampaignOptions {
  Shard shard;
};

}  // namespace dxp
