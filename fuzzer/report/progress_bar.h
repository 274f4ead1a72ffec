#pragma once

// Shows how far a long step has come. It appears only on a terminal, and only after half a second.

#include <chrono>
#include <string>

namespace dxp {

class ProgressBar {
 public:
  explicit ProgressBar(std::string title) : title_(std::move(title)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  void Show(double done, double total);

  // Makes room for a line of text.
  static void Clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::string title_;
  Clock::time_point start_ = Clock::now();
  double due_ = 0.5;  // In seconds from the start.
};

}  // namespace dxp
