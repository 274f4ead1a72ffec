#pragma once

// What a search has reached and spent, kept in the state folder under a hash of the models and of
// every setting that bears on it. With other models or settings it is worked out again.

#include "fuzzer/state/stored_coverage.h"

namespace dxp::engine {

struct Campaign;

class Progress {
 public:
  // Takes up the coverage and the effort of all shards, and moves the entries that need not be run
  // again into the corpus. `sources` is a hash of the seeds.
  void Resume(Campaign& campaign, const std::vector<Profile>& profiles, uint64_t sources,
              std::vector<Entry>& entries);

  // How many of the first seeds the campaign's coverage includes.
  size_t seeds_covered() const { return seeds_covered_; }
  void set_seeds_covered(size_t seeds) { seeds_covered_ = seeds; }

  // Adds the coverage that other shards have stored since.
  void Join(Campaign& campaign) const;

  // Does nothing without a corpus folder.
  void Save(const Campaign& campaign) const;

 private:
  std::vector<state::StoredProgress> Read(const Campaign& campaign, const Messages& messages) const;

  std::string key_;  // Empty if nothing is to be saved.
  std::string sources_;
  size_t epoch_ = 0;  // Grows each time that stored coverage turns out to be void.
  size_t seeds_covered_ = 0;
  std::set<std::string> of_user_;  // The entries that no campaign wrote.
};

}  // namespace dxp::engine
