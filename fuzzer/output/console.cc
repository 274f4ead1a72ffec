#include "fuzzer/output/console.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>

namespace dxp::output {
namespace {

using Clock = std::chrono::steady_clock;

// It appears only on a terminal, and only once a step has taken half a second.
class ProgressBar {
 public:
  void Show(std::string_view step, double done, double total) {
    constexpr int kWidth = 30;
    static const bool kTerminal = isatty(STDERR_FILENO) != 0;
    const std::scoped_lock lock(mutex_);
    if (step != step_) {
      step_ = step;
      start_ = Clock::now();
      due_ = 0.5;
    }
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds < due_ || done <= 0) return;
    due_ = seconds + 0.1;
    const double share = std::min(done / total, 1.0);
    TellListener("progress", {{"step", step}, {"share", share}});
    if (!kTerminal) return;
    fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%, {:.0f} s left\x1b[K", step,
               std::string(static_cast<size_t>(share * kWidth), '='), kWidth, 100 * share,
               seconds * (1 - share) / share);
    shown_ = true;
  }

  void Clear() {
    if (shown_.exchange(false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  std::mutex mutex_;
  std::string step_;
  Clock::time_point start_;
  double due_ = 0;  // In seconds from the start.
  std::atomic<bool> shown_ = false;
};

ProgressBar bar;
Listener own_listener;

}  // namespace

void SetListener(Listener listener) { own_listener = std::move(listener); }

void TellListener(const char* key, const Json& value) {
  if (own_listener) own_listener(ToLine({{key, value}}));
}

void PrintLine(std::string line) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t'; };
  std::ranges::replace_if(line, is_control, '?');
  if (own_listener) TellListener("line", line);
  line += '\n';
  bar.Clear();
  std::fwrite(line.data(), 1, line.size(), stderr);
}

const Messages& Console() {
  static const Messages kConsole{
      [](const std::string& text) { Say("INFO: {}", text); },
      [](const std::string& text) { Say("WARNING: {}", text); },
      [](std::string_view step, double done, double total) { bar.Show(step, done, total); }};
  return kConsole;
}

std::string WrittenTo(const Path& file) {
  return fmt::format("Test unit written to {}{}", file.has_parent_path() ? "" : "./",
                     file.string());
}

}  // namespace dxp::output
