
#include "fuzzer/supervise/signals.h"

#include <fmt/format.h>
#include <poll.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <utility>

namespace dxp::supervise {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::initializer_list<int> kCrashes = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

std::atomic<Clock::time_point> first_interruption;
std::atomic<bool> second_interruption;
std::atomic<bool> request;
std::atomic<int> listeners;

std::atomic<bool> crashed;
std::atomic<int> crash_signal;
std::atomic<const void*> crash_work;
std::atomic<bool> released;
thread_local const void* thread_work = nullptr;

void OnStop(int signal) {
  if (signal == SIGUSR1 || signal == SIGUSR2) {
    request = true;
    return;
  }
  const Clock::time_point now = Clock::now();
  Clock::time_point first;
  if (first_interruption.compare_exchange_strong(first, now)) return;
  if (now - first > std::chrono::milliseconds(500)) second_interruption = true;
}

void OnCrash(int signal) {
  if (!crashed.exchange(true)) {
    crash_work = thread_work;
    crash_signal = signal;
  }
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(20);
  while (!released && Clock::now() < deadline) poll(nullptr, 0, 10);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A thread that has overflowed its stack needs another for the handler. One that has a spare
// stack already, as under a sanitizer, keeps it.
class SpareStack {
 public:
  SpareStack() {
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    bytes_.resize(size_t{1} << 16);
    stack = {.ss_sp = bytes_.data(), .ss_size = bytes_.size()};
    sigaltstack(&stack, nullptr);
  }
  SpareStack(const SpareStack&) = delete;
  SpareStack& operator=(const SpareStack&) = delete;
  ~SpareStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (!bytes_.empty()) sigaltstack(&none, nullptr);
  }

 private:
  std::vector<char> bytes_;
};

}  // namespace

std::string DiedOf(int signal) {
  return fmt::format("died of signal {} ({})", signal, strsignal(signal));
}

Handlers::Handlers(std::initializer_list<int> signals, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (const int signal : signals) {
    auto& before = before_.emplace_back();
    before.first = signal;
    sigaction(signal, &action, &before.second);
  }
}

Handlers::~Handlers() {
  for (const auto& [signal, action] : before_) sigaction(signal, &action, nullptr);
}

StopSignals::StopSignals() : handlers_({SIGINT, SIGTERM, SIGUSR1, SIGUSR2}, OnStop) { ++listeners; }

StopSignals::~StopSignals() {
  if (--listeners > 0) return;
  first_interruption = Clock::time_point();
  second_interruption = request = false;
}

bool StopSignals::interrupted() { return first_interruption.load() != Clock::time_point(); }
bool StopSignals::requested() { return request; }
bool StopSignals::insisted() { return second_interruption; }

CrashSignals::CrashSignals() : handlers_(kCrashes, OnCrash) {}

std::optional<CrashSignals::Crash> CrashSignals::Pending() {
  const int signal = crash_signal;
  if (signal == 0 || released) return std::nullopt;
  return Crash{signal, crash_work};
}

void CrashSignals::Release() { released = true; }

const void* CrashSignals::Mark(const void* work) {
  thread_local const SpareStack spare;
  return std::exchange(thread_work, work);
}

void CrashSignals::BlockInThisThread() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kCrashes) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace dxp::supervise
