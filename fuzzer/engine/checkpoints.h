// Saves how a campaign stands from time to time, and then reports it.
#pragma once

#include "fuzzer/engine/campaign.h"

namespace dxp::engine {

class Checkpoints {
 public:
  // Takes up the counters of earlier runs, unless the store is read-only.
  Checkpoints(Campaign& campaign, std::function<void(const Status&)> report);

  // Those of all processes that work on these models, as they were when the run began.
  const std::vector<state::CampaignRecord>& earlier_records() const { return earlier_records_; }
  std::vector<state::CampaignRecord> CurrentRecords();

  Status Save(Status::Event event);

  // `progress` says whether there is a new finding or new coverage since the last call.
  void SaveIfDue(bool progress);

 private:
  // Where a run with a corpus folder but no artifact prefix keeps its record until its first
  // finding.
  std::optional<state::Workdir> RecordFolder() const;
  Path FileInRecordFolder() const;
  bool BesideLog() const;
  Path File();
  std::map<Path, state::CampaignRecord> ReadRecords(const Messages& messages);
  void CountOthers(const std::map<Path, state::CampaignRecord>& records);
  state::CampaignRecord RecordNow(bool done) const;
  void SayChangedVerdicts(const state::Verdicts& verdicts);
  state::CampaignRecord Write(bool done);

  Campaign& campaign_;
  std::function<void(const Status&)> report_;
  std::string models_hash_;
  Path file_;                      // Where this process's record lies; empty if it has none yet.
  state::CampaignRecord earlier_;  // That record when the run began, with the history since.
  std::vector<state::CampaignRecord> earlier_records_;
  double seconds_before_ = 0;
  double saved_at_ = 0;
  double announced_at_ = 0;
  bool news_ = false;
};

}  // namespace dxp::engine
