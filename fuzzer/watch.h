#pragma once

// Watches the clock, signals, memory and the stop file from a thread of its own, and tells the
// workers when to stop.

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <thread>

#include "fuzzer/options.h"

namespace dxp {

inline constexpr int kExitBadInput = 1;
inline constexpr int kExitTimeout = 70;
inline constexpr int kExitMemory = 71;
inline constexpr int kExitInterrupted = 72;

enum class Stop { kNone, kTime, kFindings, kPlateau, kStopFile, kSignal, kMemory };

// The most that the process has had resident.
size_t PeakMegabytes();

class Watch {
 public:
  // Starts the clock. SIGINT and SIGTERM ask for a stop; a second one ends the process.
  explicit Watch(const Options& options);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  double Seconds() const;
  double SlowestCall() const { return slowest_; }
  Stop reason() const { return reason_; }
  bool stopped() const { return reason_ != Stop::kNone; }

  // The first reason stands.
  void Halt(Stop reason);

  // Starts the wait for -stop_on_plateau anew.
  void NoteProgress() { progress_ = Seconds(); }

  // While one exists, its thread waits for a model, and -timeout applies.
  class Call {
   public:
    explicit Call(Watch& watch);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Watch& watch_;
    std::list<double>::iterator start_;
  };

 private:
  void Check();

  const Options& options_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<Stop> reason_ = Stop::kNone;
  std::atomic<double> progress_ = INFINITY;
  std::atomic<double> slowest_ = 0;
  std::mutex mutex_;
  std::list<double> calls_;  // When each began, the oldest first.
  std::jthread thread_;
};

}  // namespace dxp
