#include <random>
#include <thread>

#include "corpus/base/text.h"
#include "fuzzer/process/crew.h"
#include "fuzzer/process/relay.h"
#include "fuzzer/process/signals.h"
#include "fuzzer/report/console.h"

namespace dxp {
namespace {

// A place whose workers die this often in a row, with no input to blame, will not recover.
constexpr int kMostRiddles = 3;

class Supervisor {
 public:
  Supervisor(const Options& options, const Worker::Work& work)
      : options_(options), work_(work), places_(options.fork) {}

  int Run() {
    if (options_.fork > 1)
      Say("INFO: -fork={}: the workers share the seeds and the limits.", options_.fork);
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
    if (riddle_) return ExitCodeOf(*riddle_, options_);
    if (failed_ || Total(&Place::findings, &Worker::findings) > 0) return options_.error_exitcode;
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
           (options_.max_findings > 0 && found >= options_.max_findings) ||
           (options_.max_total_time > 0 && Seconds() >= options_.max_total_time);
  }

  void Start(Place& place) {
    const auto number = &place - places_.data();
    Options own = ShareOf(options_, number, places_.size());
    own.verbosity = 1;
    own.print_final_stats = true;
    own.seed = seed_ + place.deaths;
    if (own.max_total_time > 0) own.max_total_time = std::max(own.max_total_time - Seconds(), 1e-3);
    if (own.runs > 0) {
      own.runs = ((own.runs + number) / std::ssize(places_)) - static_cast<int64_t>(place.runs);
      if (own.runs <= 0 && place.deaths > 0) return;
      own.runs = std::max<int64_t>(own.runs, 1);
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
    failed_ |= ruling ? ruling->bucket[0] != '\0' : worker.ending().code == options_.error_exitcode;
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
      if (code != 0 && code != options_.error_exitcode) code_ = code_.value_or(code);
      return false;
    }
    const Failure failure = ruling        ? ruling->failure
                            : signal != 0 ? Failure::kCrash
                                          : Failure::kMemory;
    const std::array ignored = {options_.ignore_crashes, options_.ignore_timeouts,
                                options_.ignore_ooms};
    const bool blamed = ruling && ruling->culprit != Culprit::kNone;
    constexpr size_t kRunsOfHealth = 100'000;
    place.riddles = blamed || worker.runs() > kRunsOfHealth ? 0 : place.riddles + 1;
    if (place.riddles == kMostRiddles)
      Say("ERROR: {} workers in a row have ended early with no input to blame.", kMostRiddles);
    if (ruling && GoesOnAlone(*ruling, options_)) return true;
    if (place.riddles < kMostRiddles && ignored.at(static_cast<size_t>(failure))) return true;
    code_ = code_.value_or(ExitCodeOf(ruling.value_or(Ruling{failure}), options_));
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
    if (options_.verbosity == 0) return;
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
      if (options_.max_findings > 0 && found >= options_.max_findings)
        summary_->stop = "-max_findings reached";
      if (summary_->stop == "asked to stop" && !StopSignals::requested()) summary_->stop.clear();
      if (StopSignals::interrupted()) summary_->stop = "interrupted";
      if (riddle_) summary_->unchecked.emplace_back("a runtime crashed, with no input to blame");
      PrintSummary(*summary_);
    } else {
      Say("Done {} runs in {:.0f} second(s), with {} under {}findings*.jsonl", runs, Seconds(),
          Count(found, "new finding"), options_.artifact_prefix);
    }
    relay_.PrintCoverage();
    if (!options_.print_final_stats) return;
    PrintStat("number_of_executed_units", runs);
    PrintStat("average_exec_per_sec", runs / Seconds());
    for (const char* name : {"slowest_unit_time_sec", "peak_rss_mb", "features", "seeds",
                             "seeds_differing", "seeds_fatal", "seeds_tied", "seeds_split",
                             "findings", "buckets", "artifacts", "total_executed_units"})
      PrintStat(name, relay_.Figure(name));
    PrintStat("new_findings", found);
    PrintStat("restarts", Deaths());
  }

  const Options& options_;
  const Worker::Work& work_;
  const StopSignals signals_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const uint64_t seed_ = options_.seed != 0 ? options_.seed : std::max(1U, std::random_device()());
  Relay relay_;
  std::vector<Place> places_;
  std::optional<int> code_;  // Set once something ends the run early.
  std::optional<Summary> summary_;
  std::optional<Ruling> riddle_;
  bool failed_ = false;  // Whether a worker knew of a finding that holds.
  double printed_at_ = 0;
};

}  // namespace

int RunForked(const Options& options, const Worker::Work& work) {
  return Supervisor(options, work).Run();
}

}  // namespace dxp
