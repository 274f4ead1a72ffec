#pragma once

// Signal handlers only take note. The owner of these objects polls them, and acts.

#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace dxp::supervise {

// "died of signal 11 (Segmentation fault)"
std::string DiedOf(int signal);

// Handles signals for as long as it exists.
class Handlers {
 public:
  Handlers(std::initializer_list<int> signals, void (*handler)(int));
  Handlers(const Handlers&) = delete;
  Handlers& operator=(const Handlers&) = delete;
  ~Handlers();

 private:
  std::vector<std::pair<int, struct sigaction>> before_;
};

// SIGINT and SIGTERM interrupt. SIGUSR1 and SIGUSR2 ask for an orderly end, as if at a limit.
class StopSignals {
 public:
  // Signals are remembered for as long as any such object exists, in a forked child too.
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static bool interrupted();
  static bool requested();

  // Whether a second interruption has come. Tools such as `timeout` signal both the process and
  // its group, so those that come within half a second count as one.
  static bool insisted();

 private:
  Handlers handlers_;
};

// A thread that gets SIGSEGV, SIGBUS, SIGFPE, SIGILL or SIGABRT stands still, so that another can
// look at its inputs. It dies of the signal when it is released, or after some seconds.
class CrashSignals {
 public:
  CrashSignals();

  struct Crash {
    int signal = 0;
    const void* work = nullptr;  // What its thread was marked with.
  };
  static std::optional<Crash> Pending();
  static void Release();

  // Marks what the calling thread works on, and returns the mark that it had.
  static const void* Mark(const void* work);

  // For the thread that polls, which must not be the one to stand still.
  static void BlockInThisThread();

 private:
  Handlers handlers_;
};

}  // namespace dxp::supervise
