// Takes up the corpus entries that are on disk, and retires those that add nothing.
#pragma once

#include <unordered_set>

#include "fuzzer/engine/campaign.h"

namespace dxp::engine {

// Drops the entries whose seeds are not in the corpus, that are skipped, or that lie beyond the
// run's budget. Returns how many lay beyond the budget.
size_t DropUnusable(const Campaign& campaign, std::vector<Entry>& entries);

// Judges usable entries and adds their coverage. `progress` is told how many have been run, and of
// how many.
void Adopt(std::vector<Entry> entries, Campaign& campaign,
           const std::function<void(size_t, size_t)>& progress);

// Each time the corpus has grown by half, retires the entries, of those kept for these models and
// criteria, that reach no feature beyond the seeds and the entries that stay.
void ThinIfDue(Campaign& campaign);

// Takes up what other processes add to the corpus folder while a run goes on.

class Reloader {
 public:
  // `samples` are the inputs that the run began with.
  Reloader(Campaign& campaign, const std::vector<Sample>& samples);

  void ReloadIfDue();

 private:
  void Reload();
  void Read(const Path& file, std::vector<Entry>& entries);

  Campaign& campaign_;
  Throttle throttle_;
  std::unordered_set<uint64_t> met_;  // The files of the last listing.
  bool told_of_seeds_ = false;
};

}  // namespace dxp::engine
