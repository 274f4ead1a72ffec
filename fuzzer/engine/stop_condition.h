// When a run ends.
#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>

#include "fuzzer/config/campaign_config.h"

namespace dxp::engine {

enum class StopReason { kNone, kTime, kFindings, kPlateau, kStopFile, kCoverage, kToken, kState };

// Keeps a run's clock, and looks at its limits whenever it is asked. Any thread may use it.
class StopCondition {
 public:
  explicit StopCondition(config::Limits limits, std::stop_token token = {})
      : limits_(std::move(limits)), token_(std::move(token)) {}

  double Seconds() const;

  bool stopped() const;
  StopReason reason() const { return reason_; }

  // Whether the caller wants an end, whatever the limits say.
  bool cancelled() const { return token_.stop_requested(); }

  // The first reason stands.
  void Stop(StopReason reason) const;

  // Starts the wait for -stop_on_plateau anew.
  void NoteProgress() { progress_ = Seconds(); }

 private:
  config::Limits limits_;
  std::stop_token token_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<double> progress_ = INFINITY;
  mutable std::atomic<double> next_look_ = 0;  // For the stop file.
  mutable std::atomic<StopReason> reason_ = StopReason::kNone;
};

}  // namespace dxp::engine
