#pragma once

// A child process that runs models, and the search for the input to blame that follows if it dies
// of one.

#include <atomic>

#include "fuzzer/output/summary.h"
#include "fuzzer/supervise/child_process.h"
#include "fuzzer/supervise/crashing_input.h"

namespace dxp::supervise {

// For the code that runs in a worker. Elsewhere they do nothing, and the first returns false.
bool TellSupervisor(const CrashReport& crash);
void TellSupervisor(size_t runs, size_t findings);
void TellSupervisor(const output::Summary& summary);

class Worker {
 public:
  using Work = std::function<int(const config::RunConfig&)>;

  enum class State { kRunning, kDead, kBlaming, kEnded };

  // Output goes to `output`, unless that is -1.
  Worker(config::RunConfig run, const Work& work, int output);

  State Poll();

  // It must follow kDead.
  void StartBlaming();

  // Asks for an orderly end. A search for the input to blame goes on.
  void Stop() const;

  // The runs and the new findings of this worker so far.
  size_t runs() const { return shared_->runs; }
  size_t findings() const { return shared_->findings + (cause_ ? cause_->found : 0); }

  const std::optional<CrashReport>& crash() const { return crash_; }

  // After kEnded. Without a cause, the status is that of the work, or of a search for the input to
  // blame that failed.
  const std::optional<CrashCause>& cause() const { return cause_; }
  ExitStatus exit_status() const { return exit_status_; }
  std::optional<output::Summary> summary() const;

  struct Shared {
    std::atomic<size_t> runs = 0;
    std::atomic<size_t> findings = 0;
    std::optional<CrashCause> cause;
  };

 private:
  config::RunConfig run_;
  int output_;
  State state_ = State::kRunning;
  MemoryFile crash_file_;
  MemoryFile summary_;
  std::shared_ptr<Shared> shared_ = MakeShared<Shared>();
  std::optional<CrashReport> crash_;
  std::optional<CrashCause> cause_;
  ExitStatus exit_status_;
  std::optional<ChildProcess> child_;
};

// Runs `work` in one worker after another, for as long as `goes_on` says so after a search for the
// input to blame. Signals are passed on. Returns the exit code.
int RunInWorker(const config::RunConfig& run, const Worker::Work& work,
                const std::function<bool(const CrashCause&)>& goes_on);

}  // namespace dxp::supervise
