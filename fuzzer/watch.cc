#include "fuzzer/watch.h"

#include "corpus/base/hash.h"
#include "fuzzer/process/children.h"
#include "fuzzer/report/console.h"

namespace dxp {
namespace {

constexpr std::chrono::milliseconds kPause{20};

// No shorter call can fill enough memory to matter.
constexpr double kLongCall = 0.005;

}  // namespace

Watch::Watch(const Options& options) : options_(options), memory_limit_(options.rss_limit_mb) {
  thread_ = std::jthread([this](const std::stop_token& token) {
    CrashSignals::BlockInThisThread();
    for (; !token.stop_requested(); std::this_thread::sleep_for(kPause)) {
      CheckLimits();
      const std::scoped_lock lock(mutex_);
      CheckCalls();
      CheckMemory();
    }
  });
}

double Watch::Seconds() const {
  return earlier_ +
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Watch::Halt(Stop reason) {
  Stop none = Stop::kNone;
  reason_.compare_exchange_strong(none, reason);
}

void Watch::OnDeath(std::function<void(const Death&)> last_words) {
  const std::scoped_lock lock(mutex_);
  last_words_.push_front(std::move(last_words));
}

// All files are whole at any moment, so the process may end at any.
void Watch::CheckLimits() {
  if (StopSignals::insisted() || Orphaned()) {
    KillPrograms();
    std::_Exit(kExitInterrupted);
  }
  const double now = Seconds();
  const auto past = [&](double since, double limit) { return limit > 0 && now - since >= limit; };
  std::error_code unknown;
  if (StopSignals::interrupted()) Halt(Stop::kSignal);
  if (StopSignals::requested()) Halt(Stop::kRequest);
  if (past(0, options_.max_total_time)) Halt(Stop::kTime);
  if (past(progress_, options_.stop_on_plateau)) Halt(Stop::kPlateau);
  if (!options_.stop_file.empty() && std::filesystem::exists(options_.stop_file, unknown)) {
    Halt(Stop::kStopFile);
  }
}

void Watch::CheckCalls() {
  if (const auto crash = CrashSignals::Pending()) {
    // A runtime may have threads of its own, so a crash outside a call is not surely ours.
    if (!calls_.empty()) Die(Failure::kCrash, DiedOf(crash->signal), crash->work);
    Say("ERROR: the process {} while no model ran.", DiedOf(crash->signal));
    CrashSignals::Release();
  }
  const double limit = options_.timeout;
  if (calls_.empty() || limit == 0 || Seconds() - calls_.front()->start_ < limit) return;
  Die(Failure::kTimeout, fmt::format("gave no answer in {} s (-timeout)", limit), nullptr);
}

// A process that has crept up to the limit stops in good order, and no input is suspected.
void Watch::CheckMemory() {
  memory_ = MemoryInUse();
  const size_t limit = memory_limit_;
  if (limit == 0 || memory_.peak <= limit) return;
  for (const Call* call : calls_) {
    const Memory& before = call->memory_;
    const bool had_room = before.peak <= limit && before.resident < 0.9 * limit;
    const bool runs_away = memory_.peak > before.peak + std::max<size_t>(limit, 1024);
    if (!had_room && !runs_away) continue;
    Die(Failure::kMemory, fmt::format("took more than {} MB (-rss_limit_mb)", limit), call);
  }
  Halt(Stop::kMemory);
}

void Watch::Die(Failure failure, const std::string& what, const void* first) {
  Say("ERROR: {}: a model {}.", failure == Failure::kMemory ? "out of memory" : ToString(failure),
      what);
  std::vector<const Call*> calls(calls_.begin(), calls_.end());
  std::ranges::stable_partition(calls, [&](const Call* call) { return call == first; });
  Death death{failure, what, {}, calls[0]->loading_, false, memory_limit_, Seconds()};
  ExitCodeFrom([&] {
    if (last_words_.empty()) return 0;
    std::set<uint64_t> listed;
    for (const Call* call : calls) {
      for (Input& input : call->inputs_ ? call->inputs_() : std::vector<Input>()) {
        if (listed.insert(Hash(input.values)).second) death.suspects.push_back(std::move(input));
      }
    }
    for (const auto& say : last_words_) say(death);
    return 0;
  });
  KillPrograms();
  std::_Exit(ExitCodeOf(failure, options_));
}

Watch::Call::Call(Watch& watch, Inputs inputs, bool loading)
    : watch_(watch), inputs_(std::move(inputs)), loading_(loading) {
  const std::scoped_lock lock(watch_.mutex_);
  start_ = watch_.Seconds();
  memory_ = watch_.memory_;
  place_ = watch_.calls_.insert(watch_.calls_.end(), this);
  outer_ = CrashSignals::Mark(this);
}

Watch::Call::~Call() {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  const std::scoped_lock lock(watch_.mutex_);
  const double seconds = watch_.Seconds() - start_;
  watch_.in_models_ += seconds;
  watch_.slowest_ = std::max(watch_.SlowestCall(), seconds);
  // The memory may have come and gone between two looks of the watch.
  if (seconds > kLongCall) watch_.CheckMemory();
  CrashSignals::Mark(outer_);
  watch_.calls_.erase(place_);
}

}  // namespace dxp
