#pragma once

// Several workers on one campaign.

#include "fuzzer/process/worker.h"

namespace dxp {

// -fork: the workers share the run's limits, and one that dies is replaced. Returns the exit code.
int RunForked(const Options& options, const Worker::Work& work);

// -jobs: each job is a whole run. Returns the worst of their exit codes.
int RunJobs(const Options& options, const Worker::Work& work);

// For the worker in `place`, of `count`. Its seeds are a part of those of the options' own shard.
Options ShareOf(Options options, size_t place, size_t count);

}  // namespace dxp
