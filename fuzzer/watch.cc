#include "fuzzer/watch.h"

#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "fuzzer/report/console.h"

namespace dxp {
namespace {

std::atomic<int> signals = 0;

// Tools such as `timeout` signal both the process and its group, so two signals that come at once
// count as one: the count grows only after the watch has seen the first.
void OnSignal(int /*number*/) {
  int seen = 0;
  if (!signals.compare_exchange_strong(seen, 1) && seen > 1) std::_Exit(kExitInterrupted);
}

}  // namespace

// getrusage also counts what the parent process held before it started this program.
size_t PeakMegabytes() {
  std::ifstream status("/proc/self/status");
  size_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kilobytes) return kilobytes >> 10;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

Watch::Watch(const Options& options) : options_(options) {
  signals = 0;
  std::signal(SIGINT, OnSignal);
  std::signal(SIGTERM, OnSignal);
  thread_ = std::jthread([this](const std::stop_token& token) {
    constexpr int kChecksBeforeSecondSignal = 25;
    for (int since_signal = 0; !token.stop_requested();) {
      Check();
      if (signals > 0 && ++since_signal > kChecksBeforeSecondSignal) signals = 2;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  });
}

Watch::~Watch() {
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

double Watch::Seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Watch::Halt(Stop reason) {
  Stop none = Stop::kNone;
  reason_.compare_exchange_strong(none, reason);
}

void Watch::Check() {
  const double now = Seconds();
  const auto past = [&](double since, double limit) { return limit > 0 && now - since >= limit; };
  std::error_code unknown;
  if (signals > 0) Halt(Stop::kSignal);
  if (past(0, options_.max_total_time)) Halt(Stop::kTime);
  if (past(progress_, options_.stop_on_plateau)) Halt(Stop::kPlateau);
  if (!options_.stop_file.empty() && std::filesystem::exists(options_.stop_file, unknown)) {
    Halt(Stop::kStopFile);
  }
  if (options_.rss_limit_mb > 0 && PeakMegabytes() > options_.rss_limit_mb) Halt(Stop::kMemory);

  // A thread cannot be taken back from a runtime that hangs. All files are whole at any moment.
  const std::scoped_lock lock(mutex_);
  if (calls_.empty() || !past(calls_.front(), options_.timeout)) return;
  Say("ERROR: timeout: the models have not answered in {} s (-timeout).", options_.timeout);
  std::_Exit(kExitTimeout);
}

Watch::Call::Call(Watch& watch) : watch_(watch) {
  const std::scoped_lock lock(watch_.mutex_);
  start_ = watch_.calls_.insert(watch_.calls_.end(), watch_.Seconds());
}

Watch::Call::~Call() {
  const std::scoped_lock lock(watch_.mutex_);
  watch_.slowest_ = std::max(watch_.SlowestCall(), watch_.Seconds() - *start_);
  watch_.calls_.erase(start_);
}

}  // namespace dxp
