#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "corpus/base/error.h"
#include "fuzzer/supervise/workers.h"
#include "fuzzer/supervise/signals.h"
#include "fuzzer/output/console.h"

namespace dxp {
namespace {

class JobProcess {
 public:
  JobProcess(size_t number, const RunConfig& run, const Worker::Work& work)
      : log_(fmt::format("fuzz-{}.log", number)), number_(number) {
    const int output = open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0)
      throw InputError("cannot write {}: {}.", log_, std::generic_category().message(errno));
    const auto goes_on = [&](const Ruling& ruling) { return GoesOnAlone(ruling, run); };
    child_.emplace([&] { return RunInWorker(run, work, goes_on); }, output);
    close(output);
  }

  // The exit code, once it has ended.
  std::optional<int> Poll(bool stop) {
    if (stop) child_->Signal(SIGUSR1);
    const std::optional<Ending> ending = child_->Poll();
    if (!ending) return std::nullopt;
    Say("================== Job {} exited with exit code {} ============ {}", number_, ending->code,
        log_);
    return ending->code;
  }

 private:
  std::string log_;
  size_t number_;
  std::optional<Forked> child_;
};

}  // namespace

RunConfig ShareOf(RunConfig run, size_t place, size_t count) {
  const Shard whole = run.campaign.store.shard;
  run.campaign.store.shard = {whole.index + (whole.count * place), whole.count * count};
  if (run.campaign.search.threads == 0)
    run.campaign.search.threads = std::max<int>(1, Cores() / count);
  run.process.processes = count;
  run.process.fork = run.process.jobs = 0;
  return run;
}

int RunJobs(const RunConfig& run, const Worker::Work& work) {
  const StopSignals signals;
  const size_t wanted = run.process.workers > 0 ? run.process.workers : std::max<size_t>(1, Cores() / 2);
  std::vector<std::optional<JobProcess>> places(std::min(wanted, run.process.jobs));
  Say("INFO: {} jobs, {} at a time.", run.process.jobs, places.size());
  int worst = 0;
  size_t begun = 0;
  for (bool busy = true; busy; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (StopSignals::insisted()) return kExitInterrupted;
    const bool stop = StopSignals::interrupted() || StopSignals::requested();
    busy = false;
    for (std::optional<JobProcess>& job : places) {
      if (const std::optional<int> code = job ? job->Poll(stop) : std::nullopt) {
        if (*code != 0 && (worst == 0 || worst == run.process.error_exitcode)) worst = *code;
        job.reset();
      }
      // The next job would be refused for the same reason.
      if (!job && begun < run.process.jobs && !stop && worst != kExitBadInput) {
        RunConfig own = ShareOf(run, &job - places.data(), places.size());
        if (own.campaign.search.seed != 0) own.campaign.search.seed += begun;
        job.emplace(begun++, own, work);
      }
      busy |= job.has_value();
    }
  }
  return StopSignals::interrupted() ? kExitInterrupted : worst;
}

}  // namespace dxp
