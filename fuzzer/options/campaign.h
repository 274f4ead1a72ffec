#pragma once

// The flags of cli/campaign_flags.cc.

#include <cstddef>
#include <cstdint>
#include <string>

namespace dxp {

// A process's place among those that share a campaign.
struct Shard {
  size_t index = 0;
  size_t count = 1;

  // What its own files have in their names: ".3", or nothing for a process that works alone.
  std::string Suffix() const { return count > 1 ? '.' + std::to_string(index) : ""; }

  // Whether the seed with this hash is its to search.
  bool Holds(uint64_t seed) const { return seed % count == index; }
};

struct CampaignOptions {
  Shard shard;
  double reload = 1;
  size_t max_seed_mb = 0;
  bool store_ranges = false;  // Even in a dry run, for an engine that searches by itself.
};

}  // namespace dxp
