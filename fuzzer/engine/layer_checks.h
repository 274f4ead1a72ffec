// Sends what a campaign keeps through the layer checks: its findings and its corpus entries, which
// drive neurons to extremes. They wait in a queue, so that the checks get whole batches.
#pragma once

#include <deque>

#include "fuzzer/engine/assessor.h"
#include "fuzzer/state/campaign_record.h"
#include "mutators/core/mutator.h"

namespace dxp::engine {

struct Campaign;

class LayerChecks {
 public:
  struct Item {
    InputPtr input;  // If it is null, the input is read from `file`.
    Path file;
    bool finding = false;
  };
  using Batch = std::vector<Item>;

  explicit LayerChecks(Campaign& campaign) : campaign_(campaign) {}

  void Queue(Item item);

  // Checks the files that records name as showing a cause. Unless the records say that it has been
  // done, also queues all other artifacts and entries.
  void Resume(const std::vector<state::CampaignRecord>& records);
  void CheckWitnesses(const std::vector<state::CampaignRecord>& records);

  // Empty until a batch is worth its overhead.
  Batch NextBatch();

  // Any thread may call it.
  Inspection Run(const Batch& batch) const;

  void Take(const Inspection& inspection);

  // Checks what is still queued. Once a run's time is over, it takes only a little more.
  void Finish();
  size_t waiting() const { return queue_.size(); }

  // Where the layer mutator should search. `measured` has the seed of each measured row.
  std::vector<LayerTarget> Targets(const std::vector<uint64_t>& measured) const;

 private:
  Campaign& campaign_;
  std::deque<Item> queue_;
  std::set<std::string> witnesses_;
};

}  // namespace dxp::engine
