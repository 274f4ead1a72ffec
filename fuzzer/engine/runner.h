// Runs every model on batches of inputs, as seeds, corpus entries and mutants all need.
#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "fuzzer/engine/model_call.h"
#include "fuzzer/engine/stop_condition.h"
#include "harnesses/finding.h"

namespace dxp::engine {

// A response for each model.
struct BatchOutputs : std::vector<Response> {
  // For each row, whether the runtimes show a finding in an output that the scores leave out.
  // Empty if there is no such output.
  std::vector<bool> other_faults;

  bool HasOtherFault(size_t row) const { return row < other_faults.size() && other_faults[row]; }
};

// With `spares_graphs`, a large model that is scored by its runtime is not also run through our
// graph, so it gives no neuron values.
BatchOutputs RunModels(const Harness& harness, const Request& request, bool spares_graphs = false);

// A row for each model.
Matrix ScoresOf(const BatchOutputs& outputs, size_t row);

// Replaces `features` with those that a row reaches.
void FeaturesOf(const BatchOutputs& outputs, size_t row, const FeatureMap& map,
                std::vector<Feature>& features);

// `chosen` unless it is 0. Otherwise a size at which a pass through the largest model is efficient,
// and still short.
size_t BatchSize(const Harness& harness, int chosen);

struct JudgedBatch {
  BatchOutputs outputs;
  std::map<size_t, Finding> doubtful;  // By row, wherever the batch shows no agreement.
};

// The models, with what a run needs to call them safely. Any thread may use it.
struct Runner {
  BatchOutputs Run(const std::vector<InputPtr>& inputs, Taps taps) const;

  // Also confirms the rows on which the scores differ. `seeds` has what the oracle remembers of
  // each row's seed, and is empty if the rows are untouched seeds.
  JudgedBatch Judge(const std::vector<InputPtr>& inputs, const std::vector<Reference>& seeds) const;

  // Calls `work(first, count)` on all workers for the batches of `total` items, and gives each
  // result to `take(first, result)`, one at a time and in order. No batch starts after the run has
  // stopped; `stop_early` may take the place of that test.
  template <typename Work, typename Take>
  void ForEachBatch(size_t total, const Work& work, const Take& take,
                    const std::function<bool()>& stop_early = {}) const {
    using Done = std::pair<size_t, std::invoke_result_t<Work, size_t, size_t>>;
    size_t next = 0;
    const auto emit = [&](tbb::flow_control& control) {
      if (next >= total || (stop_early ? stop_early() : stop.stopped())) control.stop();
      return std::exchange(next, next + batch);
    };
    const auto run = [&](size_t first) {
      return Done(first, work(first, std::min(batch, total - first)));
    };
    const auto finish = [&](Done&& done) { take(done.first, done.second); };
    tbb::parallel_pipeline(
        2 * tbb::this_task_arena::max_concurrency(),
        tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, emit) &
            tbb::make_filter<size_t, Done>(tbb::filter_mode::parallel, run) &
            tbb::make_filter<Done, void>(tbb::filter_mode::serial_in_order, finish));
  }

  const Harness& harness;
  size_t batch;
  const StopCondition& stop;
  CallMonitor& monitor;
  const config::SkipList& skips;
};

std::vector<InputPtr> InputsOf(std::span<const RootRef> roots);
std::vector<InputPtr> InputsOf(std::span<const Entry> entries);

}  // namespace dxp::engine
