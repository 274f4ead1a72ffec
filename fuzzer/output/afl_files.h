#pragma once

// `fuzzer_stats` and `plot_data` in the state folder, with AFL++'s names where it has one.
// AFL's tools expect a folder for each process, so a shard links its files into one of its own.

#include "fuzzer/engine/run_campaign.h"

namespace dxp::output {

class AflFiles {
 public:
  explicit AflFiles(const config::StoreConfig& store)
      : workdir_(store.artifact_prefix, store.corpus), shard_(store.shard) {}

  // Does nothing for a campaign that writes no corpus folder.
  void Write(const engine::Status& status);

 private:
  void WriteStats(const Path& file, const engine::Status& status) const;

  state::Workdir workdir_;
  config::Shard shard_;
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

}  // namespace dxp::output
