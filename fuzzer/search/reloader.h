#pragma once

// Takes up what other processes add to the corpus folder while a run goes on.

#include <unordered_set>

#include "corpus/base/pace.h"
#include "fuzzer/search/campaign.h"

namespace dxp {

class Reloader {
 public:
  // It comes before the folder is first read. `folder` may be empty.
  Reloader(const Options& options, Path folder);

  void ReloadIfDue(Campaign& campaign);

 private:
  void Reload(Campaign& campaign);
  void Read(const Path& file, const Campaign& campaign, std::vector<Entry>& entries);

  Path folder_;  // Empty if nothing is reloaded.
  Pace pace_;
  std::unordered_set<uint64_t> met_;  // The files of the last listing.
  bool told_of_seeds_ = false;
};

}  // namespace dxp
