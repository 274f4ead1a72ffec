#include "fuzzer/report/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace dxp {
namespace {

constexpr int kWidth = 30;
constexpr double kSecondsBetweenDraws = 0.1;

std::atomic<bool> shown = false;

}  // namespace

void ProgressBar::Show(double done, double total) {
  static const bool kTerminal = isatty(STDERR_FILENO) != 0;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (!kTerminal || seconds < due_ || done <= 0) return;
  due_ = seconds + kSecondsBetweenDraws;
  const double share = std::min(done / total, 1.0);
  const std::string bar = fmt::format("\r{} [{:<{}}] {:3.0f}%, {:.0f} s left\x1b[K", title_,
                                      std::string(static_cast<size_t>(share * kWidth), '='), kWidth,
                                      100 * share, seconds * (1 - share) / share);
  std::fputs(bar.c_str(), stderr);
  shown = true;
}

void ProgressBar::Clear() {
  if (shown.exchange(false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace dxp
