#include <random>
#include <thread>
#include "corpus/base/text.h"
#include "fuzzer/supervise/workers.h"
#include "fuzzer/supervise/signals.h"
#include "fuzzer/output/console.h"
#include <array>
#include <map>
#include <set>
#include <string>
#include <fcntl.h>
#include <unistd.h>
#include <sstream>

namespace dxp {
namespace {

// Turns the output of -fork's workers into that of one run.

class Relay {
 public:
  Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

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

Relay::Relay() {
  if (pipe2(pipe_.data(), O_CLOEXEC) != 0 || fcntl(pipe_[0], F_SETFL, O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
}

Relay::~Relay() {
  for (const int end : pipe_) close(end);
}

void Relay::Pass() {
  std::array<char, 1 << 14> bytes{};
  for (ssize_t count = 0; (count = read(pipe_[0], bytes.data(), bytes.size())) > 0;)
    pending_.append(bytes.data(), count);
  size_t start = 0;
  for (size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1)
    Take(pending_.substr(start, end - start));
  pending_.erase(0, start);
}

void Relay::Take(const std::string& line) {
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
    if (said_.insert(line).second) PrintLine(line);
  } else if (!line.empty() && !line.starts_with("  ") && !line.starts_with("Done ") &&
             !line.starts_with("MUTATOR: ")) {
    PrintLine(line);
  }
}

size_t Relay::Figure(const std::string& name) const {
  const auto figure = figures_.find(name);
  return figure == figures_.end() ? 0 : figure->second;
}

void Relay::PrintCoverage() const {
  for (const std::string& line : coverage_) PrintLine(line);
}

// A place whose workers die this often in a row, with no input to blame, will not recover.
constexpr int kMostRiddles = 3;

class Supervisor {
 public:
  Supervisor(const RunConfig& run, const Worker::Work& work, ForkOutput output) : run_(run), work_(work), output_(output), places_(run.process.fork) {}

  int Run() {
    if (run_.process.fork > 1)
      Say("INFO: -fork={}: the workers share the seeds and the limits.", run_.process.fork);
    for (Place& place : places_) Start(place);
    while (std::ranges::any_of(places_, [](const Place& one) { return one.worker.has_value(); })) {
      if (StopSignals::insisted()) return kExitInterrupted;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      for (Place& place : places_) Tend(place);
      relay_.Pass();
      if (Seconds() - printed_at_ > std::clamp(Seconds() / 10, 2.0, 60.0)) PrintStatus("pulse");
    }
    if (code_ != kExitBadInput) PrintEnd();
    if (StopSignals::interrupted()) return kExitInterrupted;
    if (code_) return *code_;
    if (riddle_) return ExitCodeOf(*riddle_, run_);
    if (failed_ || Total(&Place::findings, &Worker::findings) > 0) return run_.process.error_exitcode;
    if (summary_) return 0;
    Say("ERROR: no worker came to its end, so nothing is known of the models.");
    return kExitBadInput;
  }

 private:
  struct Place {
    std::optional<Worker> worker;
    size_t runs = 0;  // These are of the workers before the present one.
    size_t findings = 0;
    size_t deaths = 0;
    int riddles = 0;
  };

  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  size_t Total(size_t Place::* before, size_t (Worker::*now)() const) const {
    size_t total = 0;
    for (const Place& one : places_) total += one.*before + (one.worker ? (*one.worker.*now)() : 0);
    return total;
  }

  bool Ending() const {
    const size_t found = Total(&Place::findings, &Worker::findings);
    return code_ || StopSignals::interrupted() || StopSignals::requested() ||
           (run_.campaign.store.max_findings > 0 && found >= run_.campaign.store.max_findings) ||
           (run_.campaign.limits.max_total_time > 0 && Seconds() >= run_.campaign.limits.max_total_time);
  }

  void Start(Place& place) {
    const auto number = &place - places_.data();
    RunConfig own = ShareOf(run_, number, places_.size());
    Limits& limits = own.campaign.limits;
    own.campaign.search.seed = seed_ + place.deaths;
    if (limits.max_total_time > 0) limits.max_total_time = std::max(limits.max_total_time - Seconds(), 1e-3);
    if (limits.runs > 0) {
      limits.runs = ((limits.runs + number) / std::ssize(places_)) - static_cast<int64_t>(place.runs);
      if (limits.runs <= 0 && place.deaths > 0) return;
      limits.runs = std::max<int64_t>(limits.runs, 1);
    }
    place.worker.emplace(own, work_, relay_.descriptor());
  }

  void Tend(Place& place) {
    if (!place.worker) return;
    Worker& worker = *place.worker;
    if (Ending()) worker.Stop();
    const Worker::State state = worker.Poll();
    if (state == Worker::State::kDead) worker.Inquire();
    if (state != Worker::State::kEnded) return;

    relay_.Pass();
    place.runs += worker.runs();
    place.findings += worker.findings();
    TakeResult(worker);
    const bool again = GoesOn(worker, place);
    place.worker.reset();
    place.deaths += again ? 1 : 0;
    if (again && !Ending()) Start(place);
  }

  void TakeResult(const Worker& worker) {
    const std::optional<Ruling>& ruling = worker.ruling();
    if (ruling && ruling->unexplained()) riddle_ = ruling;
    failed_ |= ruling ? ruling->bucket[0] != '\0' : worker.ending().code == run_.process.error_exitcode;
    const std::optional<Summary> summary = worker.summary();
    if (summary && summary_) summary_->Join(*summary);
    if (!summary_) summary_ = summary;
  }

  // Whether a worker that has ended needs a successor. Notes any reason to end the run.
  bool GoesOn(const Worker& worker, Place& place) {
    const auto [code, signal] = worker.ending();
    const std::optional<Ruling>& ruling = worker.ruling();
    if (signal != 0) Say("WARNING: a worker {}.", DiedOf(signal));
    if (!ruling && signal == 0 && code != kExitMemory) {
      if (code != 0 && code != run_.process.error_exitcode) code_ = code_.value_or(code);
      return false;
    }
    const Failure failure = ruling        ? ruling->failure
                            : signal != 0 ? Failure::kCrash
                                          : Failure::kMemory;
    const std::array ignored = {run_.process.ignore_crashes, run_.process.ignore_timeouts,
                                run_.process.ignore_ooms};
    const bool blamed = ruling && ruling->culprit != Culprit::kNone;
    constexpr size_t kRunsOfHealth = 100'000;
    place.riddles = blamed || worker.runs() > kRunsOfHealth ? 0 : place.riddles + 1;
    if (place.riddles == kMostRiddles)
      Say("ERROR: {} workers in a row have ended early with no input to blame.", kMostRiddles);
    if (ruling && GoesOnAlone(*ruling, run_)) return true;
    if (place.riddles < kMostRiddles && ignored.at(static_cast<size_t>(failure))) return true;
    code_ = code_.value_or(ExitCodeOf(ruling.value_or(Ruling{failure}), run_));
    return false;
  }

  size_t Deaths() const {
    size_t deaths = 0;
    for (const Place& place : places_) deaths += place.deaths;
    return deaths;
  }

  void PrintStatus(std::string_view event) {
    printed_at_ = Seconds();
    const size_t runs = Total(&Place::runs, &Worker::runs);
    if (!output_.status_lines) return;
    Say("#{}\t{:<6} cov: {} ft: {} corp: {} exec/s: {:.0f} rss: {}Mb findings: {} buckets: {} "
        "split: {} restarts: {}",
        runs, event, relay_.Figure("cov"), relay_.Figure("ft"), relay_.Figure("corp"),
        runs / printed_at_, relay_.Figure("rss"), relay_.Figure("findings"),
        relay_.Figure("buckets"), relay_.Figure("split"), Deaths());
  }

  void PrintEnd() {
    PrintStatus("DONE");
    const size_t runs = Total(&Place::runs, &Worker::runs);
    const size_t found = Total(&Place::findings, &Worker::findings);
    if (summary_) {
      // Workers that died have left no summary, but their work counts.
      summary_->runs = runs;
      summary_->found_now = found;
      summary_->seconds = Seconds();
      if (run_.campaign.store.max_findings > 0 && found >= run_.campaign.store.max_findings)
        summary_->stop = "-max_findings reached";
      if (summary_->stop == kAskedToStop && !StopSignals::requested()) summary_->stop.clear();
      if (StopSignals::interrupted()) summary_->stop = kInterrupted;
      if (riddle_) summary_->unchecked.emplace_back("A runtime crashed, with no input to blame.");
      PrintSummary(*summary_);
    } else {
      Say("Done {} runs in {:.0f} second(s), with {} under {}findings*.jsonl", runs, Seconds(),
          Count(found, "new finding"), run_.campaign.store.artifact_prefix);
    }
    relay_.PrintCoverage();
    if (!output_.final_stats) return;
    PrintStat("number_of_executed_units", runs);
    PrintStat("average_exec_per_sec", runs / Seconds());
    for (const char* name : {"slowest_unit_time_sec", "peak_rss_mb", "features", "seeds",
                             "seeds_differing", "seeds_fatal", "seeds_tied", "seeds_split",
                             "findings", "buckets", "artifacts", "total_executed_units"})
      PrintStat(name, relay_.Figure(name));
    PrintStat("new_findings", found);
    PrintStat("restarts", Deaths());
  }

  const RunConfig& run_;
  const Worker::Work& work_;
const ForkOutput output_;
  const StopSignals signals_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const uint64_t seed_ = run_.campaign.search.seed != 0 ? run_.campaign.search.seed : std::max(1U, std::random_device()());
  Relay relay_;
  std::vector<Place> places_;
  std::optional<int> code_;  // Set once something ends the run early.
  std::optional<Summary> summary_;
  std::optional<Ruling> riddle_;
  bool failed_ = false;  // Whether a worker knew of a finding that holds.
  double printed_at_ = 0;
};

}  // namespace

int RunForked(const RunConfig& run, const Worker::Work& work, ForkOutput output) {
  return Supervisor(run, work, output).Run();
}

}  // namespace dxp
