
#include "fuzzer/supervise/watchdog.h"

#include "corpus/base/hash.h"
#include "fuzzer/output/console.h"
#include "fuzzer/supervise/child_process.h"

namespace dxp::supervise {
namespace {

constexpr std::chrono::milliseconds kPause{20};

// No shorter call can fill enough memory to matter.
constexpr double kLongCall = 0.005;

}  // namespace

Watchdog::Watchdog(const config::ProcessConfig& process)
    : process_(process), memory_limit_(process.rss_limit_mb.value_or(0)) {
  thread_ = std::jthread([this](const std::stop_token& token) {
    CrashSignals::BlockInThisThread();
    for (; !token.stop_requested(); std::this_thread::sleep_for(kPause)) {
      CheckSignals();
      const std::scoped_lock lock(mutex_);
      CheckCalls();
      CheckMemory();
    }
  });
}

double Watchdog::Seconds() const {
  return earlier_ +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Watchdog::RequestStop(Reason reason) {
  Reason none = Reason::kNone;
  reason_.compare_exchange_strong(none, reason);
  stop_.request_stop();
}

void Watchdog::OnCrash(std::function<void(const CrashReport&)> handler) {
  const std::scoped_lock lock(mutex_);
  handlers_.push_front(std::move(handler));
}

// All files are whole at any moment, so the process may end at any.
void Watchdog::CheckSignals() {
  if (StopSignals::insisted() || Orphaned()) {
    KillPrograms();
    std::_Exit(config::kExitInterrupted);
  }
  if (StopSignals::interrupted()) RequestStop(Reason::kInterrupted);
  if (StopSignals::requested()) RequestStop(Reason::kRequested);
}

void Watchdog::CheckCalls() {
  if (const auto crash = CrashSignals::Pending()) {
    // A runtime may have threads of its own, so a crash outside a call is not surely ours.
    if (!calls_.empty()) Abort(Failure::kCrash, DiedOf(crash->signal), crash->work);
    output::Say("ERROR: the process {} while no model ran.", DiedOf(crash->signal));
    CrashSignals::Release();
  }
  const double limit = process_.timeout;
  if (calls_.empty() || limit == 0 || Seconds() - calls_.front().start < limit) return;
  Abort(Failure::kTimeout, fmt::format("gave no answer in {} s (-timeout)", limit), nullptr);
}

// A process that has crept up to the limit stops in good order, and no input is suspected.
void Watchdog::CheckMemory() {
  memory_ = MemoryInUse();
  const size_t limit = memory_limit_;
  if (limit == 0 || memory_.peak <= limit) return;
  for (const auto& [call, outer, start, before] : calls_) {
    const bool had_room = before.peak <= limit && before.resident < 0.9 * limit;
    const bool runs_away = memory_.peak > before.peak + std::max<size_t>(limit, 1024);
    if (!had_room && !runs_away) continue;
    Abort(Failure::kMemory, fmt::format("took more than {} MB (-rss_limit_mb)", limit), call);
  }
  RequestStop(Reason::kMemory);
}

void Watchdog::Abort(Failure failure, const std::string& what, const void* first) {
  output::Say("ERROR: {}: a model {}.",
              failure == Failure::kMemory ? "out of memory" : ToString(failure), what);
  std::vector<const engine::ModelCall*> calls;
  std::ranges::transform(calls_, std::back_inserter(calls), &Running::call);
  std::ranges::stable_partition(calls,
                                [&](const engine::ModelCall* call) { return call == first; });
  CrashReport crash{failure, what, {}, calls[0]->loading(), false, memory_limit_, Seconds()};
  ExitCodeFrom([&] {
    if (save_) save_();
    std::set<uint64_t> listed;
    for (const engine::ModelCall* call : calls) {
      for (Input& input : call->inputs()) {
        if (listed.insert(Hash(input.values)).second) crash.suspects.push_back(std::move(input));
      }
    }
    for (const auto& handle : handlers_) handle(crash);
    return 0;
  });
  KillPrograms();
  std::_Exit(ExitCodeOf(failure, process_));
}

void Watchdog::BeforeAbort(const std::function<void()>& save) {
  const std::scoped_lock lock(mutex_);
  save_ = save;
}

void Watchdog::Enter(const engine::ModelCall& call) {
  const std::scoped_lock lock(mutex_);
  calls_.push_back({&call, CrashSignals::Mark(&call), Seconds(), memory_});
}

void Watchdog::Leave(const engine::ModelCall& call) {
  const std::scoped_lock lock(mutex_);
  const auto running = std::ranges::find(calls_, &call, &Running::call);
  const double seconds = Seconds() - running->start;
  in_models_ += seconds;
  slowest_ = std::max(SlowestCall(), seconds);
  // The memory may have come and gone between two of the thread's looks.
  if (seconds > kLongCall) CheckMemory();
  CrashSignals::Mark(running->outer);
  calls_.erase(running);
}

}  // namespace dxp::supervise
