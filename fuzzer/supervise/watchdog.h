// Watches signals, memory and the calls into models from a thread of its own. It asks for a stop
// through its token, and ends the process if a model crashes, hangs or uses up the memory.
#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "corpus/base/process.h"
#include "fuzzer/engine/model_call.h"
#include "fuzzer/supervise/crash_report.h"
#include "fuzzer/supervise/signals.h"

namespace dxp::supervise {

class Watchdog : public engine::CallMonitor {
 public:
  enum class Reason { kNone, kInterrupted, kRequested, kMemory };

  // Starts the clock. SIGINT and SIGTERM ask for a stop; a second one ends the process.
  explicit Watchdog(const config::ProcessConfig& process);

  std::stop_token token() const { return stop_.get_token(); }

  // Why it first asked for a stop.
  Reason reason() const { return reason_; }

  double Seconds() const;
  double SlowestCall() const { return slowest_; }
  double SecondsInModels() const { return in_models_; }  // On all threads together.

  // Counts time that the run spent in a process before this one.
  void Backdate(double seconds) { earlier_ = seconds; }

  void LimitMemory(size_t megabytes) { memory_limit_ = megabytes; }

  // It is called before the process ends because of a model, while other threads may still run. Of
  // several, the one that was added last comes first.
  void OnCrash(std::function<void(const CrashReport&)> handler);

  void Enter(const engine::ModelCall& call) override;
  void Leave(const engine::ModelCall& call) override;
  void BeforeAbort(const std::function<void()>& save) override;

 private:
  struct Running {
    const engine::ModelCall* call;
    const void* outer;  // What its thread was marked with before.
    double start;
    Memory memory;  // As last measured before it began.
  };

  void RequestStop(Reason reason);
  void CheckSignals();
  // These need the mutex.
  void CheckCalls();
  void CheckMemory();
  [[noreturn]] void Abort(Failure failure, const std::string& what, const void* first);

  const config::ProcessConfig process_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::stop_source stop_;
  std::atomic<Reason> reason_ = Reason::kNone;
  std::atomic<double> earlier_ = 0;
  std::atomic<double> slowest_ = 0;
  std::atomic<double> in_models_ = 0;
  std::atomic<size_t> memory_limit_;
  StopSignals stop_signals_;
  CrashSignals crash_signals_;
  std::mutex mutex_;
  std::vector<Running> calls_;  // The oldest first.
  Memory memory_ = MemoryInUse();
  std::function<void()> save_;
  std::list<std::function<void(const CrashReport&)>> handlers_;
  std::jthread thread_;
};

}  // namespace dxp::supervise
