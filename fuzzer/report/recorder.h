#pragma once

// Writes down how a campaign stands: its record, its progress, and the files that AFL's tools read.

#include "fuzzer/report/afl_files.h"

namespace dxp {

class Recorder {
 public:
  // Takes up the counters of earlier runs. In a dry run it reads and writes nothing.
  explicit Recorder(Campaign& campaign);

  void Save(bool done);

  // Saves if that has not been done for a while.
  void SaveIfDue();

 private:
  // Where the records are kept while there is nothing to report beside the log.
  std::string Shelter() const;
  Path ShelterFile() const;
  bool BesideLog() const;
  Path File();
  std::map<Path, CampaignRecord> ReadRecords(const Messages& messages);
  void CountOthers(const std::map<Path, CampaignRecord>& records);
  CampaignRecord Now() const;

  Campaign& campaign_;
  std::string models_hash_;
  Path file_;               // Where this process's record lies; empty if it has none yet.
  CampaignRecord earlier_;  // That record when the run began, with the history since.
  double seconds_before_ = 0;
  double saved_at_ = 0;
  AflFiles afl_files_;
};

}  // namespace dxp
