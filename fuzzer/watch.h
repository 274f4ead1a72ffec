#pragma once

// Watches the clock, signals, memory and the stop file from a thread of its own, and tells the
// workers when to stop. It ends the process if a model crashes, hangs or eats the memory.

#include <atomic>
#include <chrono>
#include <cmath>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "fuzzer/process/death.h"
#include "corpus/base/process.h"
#include "fuzzer/process/signals.h"

namespace dxp {

enum class Stop {
  kNone,
  kTime,
  kFindings,
  kPlateau,
  kStopFile,
  kSignal,
  kMemory,
  kRequest,
  kCoverage
};

class Watch {
 public:
  // Starts the clock. SIGINT and SIGTERM ask for a stop; a second one ends the process.
  explicit Watch(const Options& options);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  double Seconds() const;
  double SlowestCall() const { return slowest_; }
  // In all calls, on all threads.
  double SecondsInModels() const { return in_models_; }

  Stop reason() const { return reason_; }
  bool stopped() const { return reason_ != Stop::kNone; }

  // The first reason stands.
  void Halt(Stop reason);

  // Starts the wait for -stop_on_plateau anew.
  void NoteProgress() { progress_ = Seconds(); }

  // Counts time that the run spent in a process before this one.
  void Backdate(double seconds) { earlier_ = seconds; }

  // In place of -rss_limit_mb.
  void LimitMemory(size_t megabytes) { memory_limit_ = megabytes; }

  // Is called before the process ends for a model's sake, while other threads may still run. Of
  // several, the one that was added last comes first.
  void OnDeath(std::function<void(const Death&)> last_words);

  // What earlier processes died of (process/hazards.h). It is set before any worker starts.
  struct Perils {
    std::set<uint64_t> inputs;    // Not to be run: seeds by their hash, mutants by their values'.
    std::set<uint64_t> seeds;     // Not to be searched.
    std::set<uint64_t> findings;  // Those of `inputs` that a runtime died of, and not our graph.
  };
  void Heed(Perils perils) { perils_ = std::move(perils); }
  const Perils& perils() const { return perils_; }
  bool Bars(uint64_t input) const { return perils_.inputs.contains(input); }
  bool Shuns(uint64_t seed) const { return perils_.seeds.contains(seed); }

  // While one exists, its thread waits for a model, and -timeout applies.
  class Call {
   public:
    // Is asked only when the process must end, and by another thread. So what it reads must not
    // change while the call exists.
    using Inputs = std::function<std::vector<Input>()>;

    explicit Call(Watch& watch, Inputs inputs = {}, bool loading = false);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    friend Watch;

    Watch& watch_;
    Inputs inputs_;
    bool loading_;
    const void* outer_ = nullptr;
    double start_ = 0;
    Memory memory_;  // As last measured before it began.
    std::list<const Call*>::iterator place_;
  };

 private:
  void CheckLimits();

  // These need the mutex.
  void CheckCalls();
  void CheckMemory();
  [[noreturn]] void Die(Failure failure, const std::string& what, const void* first);

  const Options& options_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<double> earlier_ = 0;
  std::atomic<Stop> reason_ = Stop::kNone;
  std::atomic<double> progress_ = INFINITY;
  std::atomic<double> slowest_ = 0;
  std::atomic<double> in_models_ = 0;
  std::atomic<size_t> memory_limit_;
  Perils perils_;
  StopSignals stop_signals_;
  CrashSignals crash_signals_;
  std::mutex mutex_;
  std::list<const Call*> calls_;  // The oldest first.
  Memory memory_ = MemoryInUse();
  std::list<std::function<void(const Death&)>> last_words_;
  std::jthread thread_;
};

}  // namespace dxp
