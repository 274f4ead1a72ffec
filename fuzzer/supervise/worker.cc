
#include "fuzzer/supervise/worker.h"

#include <thread>

#include "fuzzer/output/console.h"
#include "fuzzer/supervise/signals.h"

namespace dxp::supervise {
namespace {

// Set in a worker's process only.
const MemoryFile* own_crash_file = nullptr;
const MemoryFile* own_summary = nullptr;
Worker::Shared* own_shared = nullptr;

}  // namespace

bool TellSupervisor(const CrashReport& crash) {
  if (own_crash_file != nullptr) own_crash_file->Write(crash);
  return own_crash_file != nullptr;
}

void TellSupervisor(size_t runs, size_t findings) {
  if (own_shared == nullptr) return;
  own_shared->runs = runs;
  own_shared->findings = findings;
}

void TellSupervisor(const output::Summary& summary) {
  if (own_summary != nullptr)
    AppendLine(own_summary->path(), output::EncodeSummary(summary), Sync::kNo);
}

Worker::Worker(config::RunConfig run, const Work& work, int output)
    : run_(std::move(run)), output_(output) {
  child_.emplace(
      [&] {
        own_crash_file = &crash_file_;
        own_summary = &summary_;
        own_shared = shared_.get();
        return work(run_);
      },
      output_);
}

Worker::State Worker::Poll() {
  if (state_ == State::kDead || state_ == State::kEnded) return state_;
  const std::optional<ExitStatus> exit_status = child_->Poll();
  if (!exit_status) return state_;
  exit_status_ = *exit_status;
  if (state_ == State::kBlaming) {
    cause_ = shared_->cause;
    return state_ = State::kEnded;
  }
  crash_ = crash_file_.Take();
  return state_ = crash_ ? State::kDead : State::kEnded;
}

void Worker::StartBlaming() {
  state_ = State::kBlaming;
  child_.emplace(
      [&] {
        shared_->cause = FindCrashingInput(run_, *crash_);
        return 0;
      },
      output_);
}

std::optional<output::Summary> Worker::summary() const {
  const std::vector<std::string> lines = ReadLines(summary_.path(), /*repair=*/false);
  return lines.empty() ? std::nullopt : std::optional(output::DecodeSummary(lines[0]));
}

void Worker::Stop() const {
  if (state_ == State::kRunning) child_->Signal(SIGUSR1);
}

int RunInWorker(const config::RunConfig& run, const Worker::Work& work,
                const std::function<bool(const CrashCause&)>& goes_on) {
  using Clock = std::chrono::steady_clock;
  const StopSignals signals;
  const Clock::time_point start = Clock::now();
  for (config::RunConfig own = run;;) {
    Worker worker(own, work, -1);
    for (Worker::State state{}; (state = worker.Poll()) != Worker::State::kEnded;) {
      const bool interrupted = StopSignals::interrupted();
      if (StopSignals::insisted() || Orphaned() || (interrupted && worker.crash()))
        return config::kExitInterrupted;
      if (interrupted || StopSignals::requested()) worker.Stop();
      if (state == Worker::State::kDead) worker.StartBlaming();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (StopSignals::interrupted()) return config::kExitInterrupted;
    if (worker.exit_status().signal != 0)
      output::Say("ERROR: the process {}.", DiedOf(worker.exit_status().signal));
    if (!worker.cause()) return worker.exit_status().code;
    if (!goes_on(*worker.cause())) return ExitCodeOf(*worker.cause(), run);
    const std::chrono::duration<double> taken = Clock::now() - start;
    if (run.campaign.limits.max_total_time > 0)
      own.campaign.limits.max_total_time =
          std::max(run.campaign.limits.max_total_time - taken.count(), 1e-3);
  }
}

}  // namespace dxp::supervise
