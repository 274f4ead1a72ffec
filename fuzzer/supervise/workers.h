// Several workers on one campaign.
#pragma once

#include "fuzzer/supervise/worker.h"

namespace dxp::supervise {

// What the supervisor prints. It takes the figures from its workers' status and stat:: lines.
struct ForkOutput {
  bool status_lines = true;
  bool final_stats = false;
};

// -fork: the workers share the run's limits, and one that dies is replaced. Returns the exit code.
int RunForked(const config::RunConfig& run, const Worker::Work& work, ForkOutput output);

// -jobs: each job is a whole run. Returns the worst of their exit codes.
int RunJobs(const config::RunConfig& run, const Worker::Work& work);

// For the worker in `place`, of `count`. Its seeds are a part of those of the options' own shard.
config::RunConfig ShareOf(config::RunConfig run, size_t place, size_t count);

}  // namespace dxp::supervise
