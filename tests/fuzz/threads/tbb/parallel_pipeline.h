#pragma once

// Stands in for TBB's three-stage pipeline under ThreadSanitizer, which cannot see the
// synchronisation inside the prebuilt library. It orders only what TBB promises to order.

#include <tbb/task_arena.h>

#include <condition_variable>
#include <future>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

namespace tbb {

// NOLINTBEGIN(readability-identifier-naming)
enum class filter_mode { serial_in_order, parallel };

struct flow_control {
  bool stopped = false;
  void stop() { stopped = true; }
};

template <typename... Stages>
struct filter {
  std::tuple<Stages...> stages;

  template <typename Next>
  filter<Stages..., Next> operator&(const filter<Next>& next) const {
    return {std::tuple_cat(stages, next.stages)};
  }
};

template <typename In, typename Out, typename Body>
filter<Body> make_filter(filter_mode /*mode*/, const Body& body) {
  return {{body}};
}

// The thread that completes the next item in order also takes in those that wait behind it.
template <typename Emit, typename Work, typename Take>
void parallel_pipeline(size_t tokens, const filter<Emit, Work, Take>& chain) {
  const auto& [emit, work, take] = chain.stages;
  using Done = decltype(work(emit(std::declval<flow_control&>())));
  std::vector<std::optional<Done>> waiting(tokens);
  std::mutex mutex;
  std::condition_variable changed;
  size_t emitted = 0;
  size_t taken = 0;
  bool taking = false;
  flow_control control;
  const auto run = [&] {
    for (std::unique_lock lock(mutex);;) {
      changed.wait(lock, [&] { return control.stopped || emitted - taken < tokens; });
      if (control.stopped) return;
      auto item = emit(control);
      changed.notify_all();
      if (control.stopped) return;
      const size_t place = emitted++ % tokens;
      lock.unlock();
      Done done = work(std::move(item));
      lock.lock();
      waiting[place] = std::move(done);
      while (!taking && waiting[taken % tokens]) {
        Done next = std::move(*std::exchange(waiting[taken % tokens], std::nullopt));
        taking = true;
        lock.unlock();
        take(std::move(next));
        lock.lock();
        taking = false;
        ++taken;
        changed.notify_all();
      }
    }
  };
  std::vector<std::future<void>> threads(this_task_arena::max_concurrency());
  for (auto& thread : threads) thread = std::async(std::launch::async, run);
  for (auto& thread : threads) thread.get();
}
// NOLINTEND(readability-identifier-naming)

}  // namespace tbb
