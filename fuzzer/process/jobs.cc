#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "corpus/base/error.h"
#include "fuzzer/process/crew.h"
#include "fuzzer/process/signals.h"
#include "fuzzer/report/console.h"

namespace dxp {
namespace {

class Job {
 public:
  Job(size_t number, const Options& options, const Worker::Work& work)
      : log_(fmt::format("fuzz-{}.log", number)), number_(number) {
    const int output = open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0)
      throw InputError("cannot write {}: {}.", log_, std::generic_category().message(errno));
    const auto goes_on = [&](const Ruling& ruling) { return GoesOnAlone(ruling, options); };
    child_.emplace([&] { return RunInWorker(options, work, goes_on); }, output);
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

Options ShareOf(Options options, size_t place, size_t count) {
  const Shard whole = options.shard;
  options.shard = {whole.index + (whole.count * place), whole.count * count};
  if (options.threads == 0)
    options.threads = static_cast<int>(std::max<size_t>(1, Cores() / count));
  options.processes = count;
  options.fork = options.jobs = 0;
  return options;
}

int RunJobs(const Options& options, const Worker::Work& work) {
  const StopSignals signals;
  const size_t wanted = options.workers > 0 ? options.workers : std::max<size_t>(1, Cores() / 2);
  std::vector<std::optional<Job>> places(std::min(wanted, options.jobs));
  Say("INFO: {} jobs, {} at a time.", options.jobs, places.size());
  int worst = 0;
  size_t begun = 0;
  for (bool busy = true; busy; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (StopSignals::insisted()) return kExitInterrupted;
    const bool stop = StopSignals::interrupted() || StopSignals::requested();
    busy = false;
    for (std::optional<Job>& job : places) {
      if (const std::optional<int> code = job ? job->Poll(stop) : std::nullopt) {
        if (*code != 0 && (worst == 0 || worst == options.error_exitcode)) worst = *code;
        job.reset();
      }
      // The next job would be refused for the same reason.
      if (!job && begun < options.jobs && !stop && worst != kExitBadInput) {
        Options own = ShareOf(options, &job - places.data(), places.size());
        if (own.seed != 0) own.seed += begun;
        job.emplace(begun++, own, work);
      }
      busy |= job.has_value();
    }
  }
  return StopSignals::interrupted() ? kExitInterrupted : worst;
}

}  // namespace dxp
