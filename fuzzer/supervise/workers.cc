#include "fuzzer/supervise/workers.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include "corpus/base/process.h"
#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"
#include "fuzzer/supervise/signals.h"

namespace dxp::supervise {
namespace {

// Turns the output of -fork's workers into that of one run.

class WorkerOutput {
 public:
  WorkerOutput();
  WorkerOutput(const WorkerOutput&) = delete;
  WorkerOutput& operator=(const WorkerOutput&) = delete;
  ~WorkerOutput();

  // Where the workers write. Each line is one write, so theirs do not mix.
  int descriptor() const { return pipe_[1]; }

  // Prints the notes, errors and findings that have come, each once, and takes in the figures.
  void Pass();

  // The largest that any worker has given for "cov", "seeds_split" and so on. Workers learn of each
  // other's findings and coverage, so whichever knows most is right.
  size_t Figure(const std::string& name) const;

  // The COVERAGE and LAYER lines of the last worker to end.
  void PrintCoverage() const;

 private:
  void Take(const std::string& line);

  std::array<int, 2> pipe_{};
  std::string pending_;
  std::set<std::string> said_;
  std::map<std::string, size_t> figures_;
  std::vector<std::string> coverage_;
};

WorkerOutput::WorkerOutput() {
  if (pipe2(pipe_.data(), O_CLOEXEC) != 0 || fcntl(pipe_[0], F_SETFL, O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
}

WorkerOutput::~WorkerOutput() {
  for (const int end : pipe_) close(end);
}

void WorkerOutput::Pass() {
  std::array<char, 1 << 14> bytes{};
  for (ssize_t count = 0; (count = read(pipe_[0], bytes.data(), bytes.size())) > 0;)
    pending_.append(bytes.data(), count);
  size_t start = 0;
  for (size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1)
    Take(pending_.substr(start, end - start));
  pending_.erase(0, start);
}

void WorkerOutput::Take(const std::string& line) {
  if (line.starts_with('#') || line.starts_with("stat::")) {
    std::istringstream words(line.starts_with('#') ? line : line.substr(6));
    for (std::string word; words >> word;) {
      size_t value = 0;
      if (!word.ends_with(':') || !(words >> value)) continue;
      word.pop_back();
      figures_[word] = std::max(figures_[word], value);
    }
  } else if (line.starts_with("COVERAGE: ") || line.starts_with("LAYER: ")) {
    const auto is_same = [&](const std::string& old) {
      return old.starts_with(line.substr(0, line.rfind(' ') + 1));
    };
    const auto old = std::ranges::find_if(coverage_, is_same);
    (old == coverage_.end() ? coverage_.emplace_back() : *old) = line;
  } else if (line.starts_with("INFO: ") || line.starts_with("WARNING: ")) {
    // Every worker says these each time that it starts.
    constexpr size_t kMostRemembered = 10'000;
    if (said_.size() == kMostRemembered) said_.clear();
    if (said_.insert(line).second) output::PrintLine(line);
  } else if (!line.empty() && !line.starts_with("  ") && !line.starts_with("Done ") &&
             !line.starts_with("MUTATOR: ") && !line.starts_with("VERDICT: ") &&
             !line.starts_with("CAUSE: ")) {
    output::PrintLine(line);
  }
}

size_t WorkerOutput::Figure(const std::string& name) const {
  const auto figure = figures_.find(name);
  return figure == figures_.end() ? 0 : figure->second;
}

void WorkerOutput::PrintCoverage() const {
  for (const std::string& line : coverage_) output::PrintLine(line);
}

// A place whose workers die this often in a row, with no input to blame, will not recover.
constexpr int kMostUnexplained = 3;

class Supervisor {
 public:
  Supervisor(const config::RunConfig& run, const Worker::Work& work, ForkOutput output)
      : run_(run), work_(work), output_(output), places_(run.process.fork) {}

  int Run() {
    if (run_.process.fork > 1)
      output::Say("INFO: -fork={}: the workers share the seeds and the limits.", run_.process.fork);
    for (Slot& place : places_) Start(place);
    while (std::ranges::any_of(places_, [](const Slot& one) { return one.worker.has_value(); })) {
      if (StopSignals::insisted()) return config::kExitInterrupted;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      for (Slot& place : places_) Poll(place);
      output_of_workers_.Pass();
      if (Seconds() - printed_at_ > std::clamp(Seconds() / 10, 2.0, 60.0)) PrintStatus("pulse");
    }
    if (code_ != config::kExitBadInput) PrintEnd();
    if (StopSignals::interrupted()) return config::kExitInterrupted;
    if (code_) return *code_;
    if (unexplained_crash_) return ExitCodeOf(*unexplained_crash_, run_);
    // A worker that died has left findings, but no word on them.
    const bool flips_pass =
        summary_ && std::ranges::any_of(summary_->verdicts, &state::ModelVerdict::flips_pass);
    if (failed_ || (Total(&Slot::findings, &Worker::findings) > 0 && !flips_pass))
      return run_.process.error_exitcode;
    if (summary_) return state::AnyUnknown(summary_->verdicts) ? config::kExitBadInput : 0;
    output::Say("ERROR: no worker came to its end, so nothing is known of the models.");
    return config::kExitBadInput;
  }

 private:
  struct Slot {
    std::optional<Worker> worker;
    size_t runs = 0;  // These are of the workers before the present one.
    size_t findings = 0;
    size_t restarts = 0;
    int unexplained = 0;
  };

  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  size_t Total(size_t Slot::* before, size_t (Worker::*now)() const) const {
    size_t total = 0;
    for (const Slot& one : places_) total += one.*before + (one.worker ? (*one.worker.*now)() : 0);
    return total;
  }

  bool MustEnd() const {
    const size_t found = Total(&Slot::findings, &Worker::findings);
    return code_ || StopSignals::interrupted() || StopSignals::requested() ||
           (run_.campaign.store.max_findings > 0 && found >= run_.campaign.store.max_findings) ||
           (run_.campaign.limits.max_total_time > 0 &&
            Seconds() >= run_.campaign.limits.max_total_time);
  }

  void Start(Slot& place) {
    const auto number = &place - places_.data();
    config::RunConfig own = ShareOf(run_, number, places_.size());
    config::Limits& limits = own.campaign.limits;
    own.campaign.search.seed = seed_ + place.restarts;
    if (limits.max_total_time > 0)
      limits.max_total_time = std::max(limits.max_total_time - Seconds(), 1e-3);
    if (limits.runs > 0) {
      limits.runs =
          ((limits.runs + number) / std::ssize(places_)) - static_cast<int64_t>(place.runs);
      if (limits.runs <= 0 && place.restarts > 0) return;
      limits.runs = std::max<int64_t>(limits.runs, 1);
    }
    place.worker.emplace(own, work_, output_of_workers_.descriptor());
  }

  void Poll(Slot& place) {
    if (!place.worker) return;
    Worker& worker = *place.worker;
    if (MustEnd()) worker.Stop();
    const Worker::State state = worker.Poll();
    if (state == Worker::State::kDead) worker.StartBlaming();
    if (state != Worker::State::kEnded) return;

    output_of_workers_.Pass();
    place.runs += worker.runs();
    place.findings += worker.findings();
    TakeResult(worker);
    const bool again = GoesOn(worker, place);
    place.worker.reset();
    place.restarts += again ? 1 : 0;
    if (again && !MustEnd()) Start(place);
  }

  void TakeResult(const Worker& worker) {
    const std::optional<CrashCause>& cause = worker.cause();
    if (cause && cause->unexplained()) unexplained_crash_ = cause;
    failed_ |=
        cause ? cause->bucket[0] != '\0' : worker.exit_status().code == run_.process.error_exitcode;
    const std::optional<output::Summary> summary = worker.summary();
    failed_ |= summary && std::ranges::any_of(summary->verdicts, &state::ModelVerdict::fails);
    if (summary && summary_) summary_->Join(*summary);
    if (!summary_) summary_ = summary;
  }

  // Whether a worker that has ended needs a successor. Notes any reason to end the run.
  bool GoesOn(const Worker& worker, Slot& place) {
    const auto [code, signal] = worker.exit_status();
    const std::optional<CrashCause>& cause = worker.cause();
    if (signal != 0) output::Say("WARNING: a worker {}.", DiedOf(signal));
    if (!cause && signal == 0 && code != config::kExitMemory) {
      // A worker that had no time for a verdict still gives its summary, and another may have one.
      const bool unknown = code == config::kExitBadInput && worker.summary();
      if (code != 0 && code != run_.process.error_exitcode && !unknown)
        code_ = code_.value_or(code);
      return false;
    }
    const Failure failure = cause         ? cause->failure
                            : signal != 0 ? Failure::kCrash
                                          : Failure::kMemory;
    const std::array ignored = {run_.process.ignore_crashes, run_.process.ignore_timeouts,
                                run_.process.ignore_ooms};
    const bool explained = cause && cause->blamed != CrashInput::kNone;
    constexpr size_t kRunsOfHealth = 100'000;
    place.unexplained = explained || worker.runs() > kRunsOfHealth ? 0 : place.unexplained + 1;
    if (place.unexplained == kMostUnexplained)
      output::Say("ERROR: {} workers in a row have ended early with no input to blame.",
                  kMostUnexplained);
    if (cause && GoesOnAlone(*cause, run_)) return true;
    if (place.unexplained < kMostUnexplained && ignored.at(static_cast<size_t>(failure)))
      return true;
    code_ = code_.value_or(ExitCodeOf(cause.value_or(CrashCause{failure}), run_));
    return false;
  }

  size_t Restarts() const {
    size_t restarts = 0;
    for (const Slot& place : places_) restarts += place.restarts;
    return restarts;
  }

  void PrintStatus(std::string_view event) {
    printed_at_ = Seconds();
    const size_t runs = Total(&Slot::runs, &Worker::runs);
    if (!output_.status_lines) return;
    output::Say(
        "#{}\t{:<6} cov: {} ft: {} corp: {} exec/s: {:.0f} rss: {}Mb findings: {} buckets: {} "
        "split: {} restarts: {}",
        runs, event, output_of_workers_.Figure("cov"), output_of_workers_.Figure("ft"),
        output_of_workers_.Figure("corp"), runs / printed_at_, output_of_workers_.Figure("rss"),
        output_of_workers_.Figure("findings"), output_of_workers_.Figure("buckets"),
        output_of_workers_.Figure("split"), Restarts());
  }

  void PrintEnd() {
    PrintStatus("DONE");
    const size_t runs = Total(&Slot::runs, &Worker::runs);
    const size_t found = Total(&Slot::findings, &Worker::findings);
    if (summary_) {
      // Workers that died have left no summary, but their work counts.
      summary_->runs = runs;
      summary_->found_now = found;
      summary_->seconds = Seconds();
      if (run_.campaign.store.max_findings > 0 && found >= run_.campaign.store.max_findings)
        summary_->stop = "-max_findings reached";
      if (summary_->stop == output::kStoppedOnRequest && !StopSignals::requested())
        summary_->stop.clear();
      if (StopSignals::interrupted()) summary_->stop = output::kStoppedBySignal;
      if (unexplained_crash_)
        summary_->unchecked.emplace_back("A runtime crashed, with no input to blame.");
      output::PrintSummary(*summary_);
    } else {
      output::Say("Done {} runs in {:.0f} second(s), with {} under {}findings*.jsonl", runs,
                  Seconds(), Count(found, "new finding"), run_.campaign.store.artifact_prefix);
    }
    output_of_workers_.PrintCoverage();
    if (!output_.final_stats) return;
    output::PrintStat("number_of_executed_units", runs);
    output::PrintStat("average_exec_per_sec", runs / Seconds());
    for (const char* name : {"slowest_unit_time_sec", "peak_rss_mb", "features", "seeds",
                             "seeds_differing", "seeds_fatal", "seeds_tied", "seeds_split",
                             "findings", "buckets", "artifacts", "total_executed_units"})
      output::PrintStat(name, output_of_workers_.Figure(name));
    output::PrintStat("new_findings", found);
    output::PrintStat("restarts", Restarts());
  }

  const config::RunConfig& run_;
  const Worker::Work& work_;
  const ForkOutput output_;
  const StopSignals signals_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const uint64_t seed_ = run_.campaign.search.seed != 0 ? run_.campaign.search.seed
                                                        : std::max(1U, std::random_device()());
  WorkerOutput output_of_workers_;
  std::vector<Slot> places_;
  std::optional<int> code_;  // Set once something ends the run early.
  std::optional<output::Summary> summary_;
  std::optional<CrashCause> unexplained_crash_;
  bool failed_ = false;  // Whether a worker knew of a finding that holds.
  double printed_at_ = 0;
};

class JobProcess {
 public:
  JobProcess(size_t number, const config::RunConfig& run, const Worker::Work& work)
      : log_(fmt::format("fuzz-{}.log", number)), number_(number) {
    const int output = open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0)
      throw InputError("cannot write {}: {}.", log_, std::generic_category().message(errno));
    const auto goes_on = [&](const CrashCause& cause) { return GoesOnAlone(cause, run); };
    child_.emplace([&] { return RunInWorker(run, work, goes_on); }, output);
    close(output);
  }

  // The exit code, once it has ended.
  std::optional<int> Poll(bool stop) {
    if (stop) child_->Signal(SIGUSR1);
    const std::optional<ExitStatus> exit_status = child_->Poll();
    if (!exit_status) return std::nullopt;
    output::Say("================== Job {} exited with exit code {} ============ {}", number_,
                exit_status->code, log_);
    return exit_status->code;
  }

 private:
  std::string log_;
  size_t number_;
  std::optional<ChildProcess> child_;
};

}  // namespace

int RunForked(const config::RunConfig& run, const Worker::Work& work, ForkOutput output) {
  return Supervisor(run, work, output).Run();
}

config::RunConfig ShareOf(config::RunConfig run, size_t place, size_t count) {
  const config::Shard whole = run.campaign.store.shard;
  run.campaign.store.shard = {whole.index + (whole.count * place), whole.count * count};
  if (run.campaign.search.threads == 0)
    run.campaign.search.threads = std::max<int>(1, Cores() / count);
  run.process.processes = count;
  run.process.fork = run.process.jobs = 0;
  return run;
}

int RunJobs(const config::RunConfig& run, const Worker::Work& work) {
  const StopSignals signals;
  const size_t wanted =
      run.process.workers > 0 ? run.process.workers : std::max<size_t>(1, Cores() / 2);
  std::vector<std::optional<JobProcess>> places(std::min(wanted, run.process.jobs));
  output::Say("INFO: {} jobs, {} at a time.", run.process.jobs, places.size());
  int worst = 0;
  size_t begun = 0;
  for (bool busy = true; busy; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (StopSignals::insisted()) return config::kExitInterrupted;
    const bool stop = StopSignals::interrupted() || StopSignals::requested();
    busy = false;
    for (std::optional<JobProcess>& job : places) {
      if (const std::optional<int> code = job ? job->Poll(stop) : std::nullopt) {
        if (*code != 0 && (worst == 0 || worst == run.process.error_exitcode)) worst = *code;
        job.reset();
      }
      // The next job would be refused for the same reason.
      if (!job && begun < run.process.jobs && !stop && worst != config::kExitBadInput) {
        config::RunConfig own = ShareOf(run, &job - places.data(), places.size());
        if (own.campaign.search.seed != 0) own.campaign.search.seed += begun;
        job.emplace(begun++, own, work);
      }
      busy |= job.has_value();
    }
  }
  return StopSignals::interrupted() ? config::kExitInterrupted : worst;
}

}  // namespace dxp::supervise
