#include "fuzzer/output/console.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace dxp::output {
namespace {

using Clock = std::chrono::steady_clock;

bool OnTerminal() {
  static const bool kTerminal = isatty(STDERR_FILENO) != 0;
  return kTerminal;
}

// It appears only on a terminal, and only once a step has taken half a second.
class ProgressBar {
 public:
  void Show(std::string_view step, double done, double total) {
    constexpr int kWidth = 30;

    const std::scoped_lock lock(mutex_);
    finished_ = done >= total;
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
    if (!OnTerminal()) return;
    fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%, {:.0f} s left\x1b[K", step,
               std::string(static_cast<size_t>(share * kWidth), '='), kWidth, 100 * share,
               seconds * (1 - share) / share);
    shown_ = true;
    written_ = Clock::now();
  }

  void Beat() {
    const std::scoped_lock lock(mutex_);
    if (Clock::now() - written_ < std::chrono::seconds(1)) return;
    written_ = Clock::now();
    fmt::print(stderr, "\r{}, {:.0f} s\x1b[K", finished_ ? "Working" : step_,
               std::chrono::duration<double>(written_ - start_).count());
    shown_ = true;
  }

  void Replace(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
    std::fwrite(text.data(), 1, text.size(), stderr);
    written_ = Clock::now();
  }

 private:
  std::mutex mutex_;
  std::string step_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point written_ = start_;
  double due_ = 0;  // In seconds from the start.
  bool finished_ = true;
  bool shown_ = false;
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
  bar.Replace(line);
}

Heartbeat::Heartbeat() {
  if (!OnTerminal()) return;
  thread_ = std::jthread([](const std::stop_token& token) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, token, std::chrono::milliseconds(200),
                           [&] { return token.stop_requested(); }))
      bar.Beat();
    bar.Replace("");
  });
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
