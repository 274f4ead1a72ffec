#pragma once

// `fuzzer_stats` and `plot_data` in the state folder, with AFL++'s names where it has one.
// AFL's tools expect a folder for each process, so a shard links its files into one of its own.

#include "corpus/base/shared_files.h"
#include "fuzzer/state/campaign_record.h"
#include "fuzzer/engine/campaign.h"

namespace dxp {

class AflFiles {
 public:
  // Does nothing without a corpus folder.
  void Write(const Campaign& campaign, const CampaignRecord& record, bool done);

 private:
  void WriteStats(const Path& file, const Campaign& campaign, const CampaignRecord& record,
                  bool done) const;

  Tail own_log_;
  size_t own_files_ = 0;
  double plotted_at_ = -1;
  double written_at_ = 0;
  size_t written_runs_ = 0;
  size_t found_ = 0;
  size_t findings_ = 0;
  int64_t last_find_ = 0;
  int64_t last_crash_ = 0;
};

}  // namespace dxp
