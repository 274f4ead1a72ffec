#pragma once

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace dxp {

// Calls `work(first, count)` on all workers for the batches of `total` items, and gives each result
// to `take(first, result)`, one at a time and in order. No batch starts once `stop()` is true.
template <typename Work, typename Take, typename Stop>
void ForEachBatch(size_t total, size_t batch, const Work& work, const Take& take,
                  const Stop& stop) {
  using Done = std::pair<size_t, std::invoke_result_t<Work, size_t, size_t>>;
  size_t next = 0;
  const auto emit = [&](tbb::flow_control& control) {
    if (next >= total || stop()) control.stop();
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

}  // namespace dxp
