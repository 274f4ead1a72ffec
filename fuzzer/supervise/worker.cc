#include "fuzzer/supervise/worker.h"

#include <thread>

#include "fuzzer/supervise/signals.h"
#include "fuzzer/output/console.h"

namespace dxp {
namespace {

// Set in a worker's process only.
const Note* own_note = nullptr;
const Note* own_summary = nullptr;
Worker::Shared* own_shared = nullptr;

}  // namespace

bool TellSupervisor(const Death& death) {
  if (own_note != nullptr) own_note->Write(death);
  return own_note != nullptr;
}

void TellSupervisor(size_t runs, size_t findings) {
  if (own_shared == nullptr) return;
  own_shared->runs = runs;
  own_shared->findings = findings;
}

void TellSupervisor(const Summary& summary) {
  if (own_summary != nullptr) AppendLine(own_summary->path(), EncodeSummary(summary), Sync::kNo);
}

Worker::Worker(RunConfig run, const Work& work, int output)
    : run_(std::move(run)), output_(output) {
  child_.emplace(
      [&] {
        own_note = &note_;
        own_summary = &summary_;
        own_shared = shared_.get();
        return work(run_);
      },
      output_);
}

Worker::State Worker::Poll() {
  if (state_ == State::kDead || state_ == State::kEnded) return state_;
  const std::optional<Ending> ending = child_->Poll();
  if (!ending) return state_;
  ending_ = *ending;
  if (state_ == State::kInquest) {
    ruling_ = shared_->ruling;
    return state_ = State::kEnded;
  }
  death_ = note_.Take();
  return state_ = death_ ? State::kDead : State::kEnded;
}

void Worker::Inquire() {
  state_ = State::kInquest;
  child_.emplace(
      [&] {
        shared_->ruling = HoldInquest(run_, *death_);
        return 0;
      },
      output_);
}

std::optional<Summary> Worker::summary() const {
  const std::vector<std::string> lines = ReadLines(summary_.path(), /*repair=*/false);
  return lines.empty() ? std::nullopt : std::optional(DecodeSummary(lines[0]));
}

void Worker::Stop() const {
  if (state_ == State::kRunning) child_->Signal(SIGUSR1);
}

int RunInWorker(const RunConfig& run, const Worker::Work& work,
                const std::function<bool(const Ruling&)>& goes_on) {
  using Clock = std::chrono::steady_clock;
  const StopSignals signals;
  const Clock::time_point start = Clock::now();
  for (RunConfig own = run;;) {
    Worker worker(own, work, -1);
    for (Worker::State state{}; (state = worker.Poll()) != Worker::State::kEnded;) {
      const bool interrupted = StopSignals::interrupted();
      if (StopSignals::insisted() || Orphaned() || (interrupted && worker.death()))
        return kExitInterrupted;
      if (interrupted || StopSignals::requested()) worker.Stop();
      if (state == Worker::State::kDead) worker.Inquire();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (StopSignals::interrupted()) return kExitInterrupted;
    if (worker.ending().signal != 0) Say("ERROR: the process {}.", DiedOf(worker.ending().signal));
    if (!worker.ruling()) return worker.ending().code;
    if (!goes_on(*worker.ruling())) return ExitCodeOf(*worker.ruling(), run);
    const std::chrono::duration<double> taken = Clock::now() - start;
    if (run.campaign.limits.max_total_time > 0)
      own.campaign.limits.max_total_time = std::max(run.campaign.limits.max_total_time - taken.count(), 1e-3);
  }
}

}  // namespace dxp
