// Lets a task run as often as it is cheap, so that a slow file system cannot eat a run's time.
#pragma once

#include <algorithm>
#include <chrono>

namespace dxp::inline base {

class Throttle {
 public:
  // The task gets at most `share` of the time, and waits at least `least` seconds between turns.
  explicit Throttle(double share, double least = 0) : share_(share), least_(least) {}

  template <typename Task>
  void IfDue(const Task& task) {
    const double start = Now();
    if (start < due_) return;
    task();
    const double end = Now();
    due_ = end + std::max(least_, (end - start) / share_);
  }

 private:
  static double Now() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(now).count();
  }

  double share_;
  double least_;
  double due_ = 0;
};

}  // namespace dxp::inline base
