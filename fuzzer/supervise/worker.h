#pragma once

// A child process that runs models, and the inquest that follows if it dies of one.

#include <atomic>

#include "fuzzer/supervise/child_process.h"
#include "fuzzer/supervise/crashing_input.h"
#include "fuzzer/output/summary.h"

namespace dxp {

// For the code that runs in a worker. Elsewhere they do nothing, and the first returns false.
bool TellSupervisor(const Death& death);
void TellSupervisor(size_t runs, size_t findings);
void TellSupervisor(const Summary& summary);

class Worker {
 public:
  using Work = std::function<int(const RunConfig&)>;

  enum class State { kRunning, kDead, kInquest, kEnded };

  // Output goes to `output`, unless that is -1.
  Worker(RunConfig run, const Work& work, int output);

  State Poll();

  // It must follow kDead.
  void Inquire();

  // Asks for an orderly end. An inquest goes on.
  void Stop() const;

  // The new ones of this process, so far.
  size_t runs() const { return shared_->runs; }
  size_t findings() const { return shared_->findings + (ruling_ ? ruling_->found : 0); }

  const std::optional<Death>& death() const { return death_; }

  // After kEnded. Without a ruling, the ending is that of the work, or of an inquest that failed.
  const std::optional<Ruling>& ruling() const { return ruling_; }
  Ending ending() const { return ending_; }
  std::optional<Summary> summary() const;

  struct Shared {
    std::atomic<size_t> runs = 0;
    std::atomic<size_t> findings = 0;
    std::optional<Ruling> ruling;
  };

 private:
  RunConfig run_;
  int output_;
  State state_ = State::kRunning;
  Note note_;
  Note summary_;
  std::shared_ptr<Shared> shared_ = MakeShared<Shared>();
  std::optional<Death> death_;
  std::optional<Ruling> ruling_;
  Ending ending_;
  std::optional<Forked> child_;
};

// Runs `work` in one worker after another, for as long as `goes_on` says so after an inquest.
// Signals are passed on. Returns the exit code.
int RunInWorker(const RunConfig& run, const Worker::Work& work,
                const std::function<bool(const Ruling&)>& goes_on);

}  // namespace dxp
