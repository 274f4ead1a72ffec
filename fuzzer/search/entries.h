#pragma once

// Taking up corpus entries that are on disk, and retiring those that add nothing.

#include "fuzzer/search/campaign.h"

namespace dxp {

// Drops the entries whose seeds are not in the corpus, that are barred, or that lie beyond the
// run's budget. Returns the number of the last.
size_t DropUnusable(const Campaign& campaign, std::vector<Entry>& entries);

// Judges usable entries and adds their coverage. `progress` is told how many have been run, and of
// how many.
void Adopt(std::vector<Entry> entries, Campaign& campaign,
           const std::function<void(size_t, size_t)>& progress);

// Each time the corpus has grown by half, retires the native entries that reach no feature beyond
// the seeds and the entries that stay.
void ThinIfDue(Campaign& campaign);

}  // namespace dxp
