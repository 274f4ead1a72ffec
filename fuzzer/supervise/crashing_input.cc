#include "fuzzer/supervise/crashing_input.h"

#include <fcntl.h>
#include <unistd.h>

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/supervise/child_process.h"
#include "fuzzer/supervise/guarded_load.h"

namespace dxp::supervise {
namespace {

// Runs inputs that may be fatal, one at a time and each model in turn, in a fresh child process.

struct Step {
  const Input* input = nullptr;
  size_t model = 0;
  bool graph = false;  // Our own graph with its gradient, in place of the runtime.
};

struct StepFailure {
  size_t step = 0;
  Failure failure = Failure::kCrash;
  std::string what;  // As in CrashReport.
};

// The user has asked for an end while a runner ran.
struct Interruption : std::exception {};

class IsolatedRunner {
 public:
  // `crash` says which seeds the models are better not loaded with, and what the memory limit is.
  IsolatedRunner(config::RunConfig run, const CrashReport& crash);

  // The first step that the child does not survive. Throws an InputError if the models cannot be
  // loaded at all, and an Interruption.
  std::optional<StepFailure> Run(const std::vector<Step>& steps);

  // Loads the models into this process, in the way that the last child survived.
  LoadedHarness LoadModels(Watchdog& watchdog);

  // Known after LoadModels.
  uint64_t models_hash() const { return models_hash_; }

 private:
  struct Report;

  int RunSteps(const std::vector<Step>& steps, Report& report);

  config::RunConfig run_;
  std::set<uint64_t> suspects_;
  size_t attempt_;  // 0 loads with the usual seeds, and each later one with another single seed.
  uint64_t models_hash_ = 0;
};

constexpr size_t kMostAttempts = 6;

ExitStatus Await(ChildProcess& child) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (StopSignals::interrupted() || Orphaned()) throw Interruption();
    if (const std::optional<ExitStatus> exit_status = child.Poll()) return *exit_status;
  }
}

// What the child leaves for its parent.
struct IsolatedRunner::Report {
  std::optional<size_t> step;  // Nothing while it loads.
  std::optional<Failure> failure;
  bool refused = false;  // Whether the text is an InputError that other seeds cannot mend.
  std::array<char, 1024> text{};

  void SetText(std::string_view words) { words.copy(text.data(), text.size() - 1); }
};

IsolatedRunner::IsolatedRunner(config::RunConfig run, const CrashReport& crash)
    : run_(std::move(run)), attempt_(crash.loading ? 1 : 0) {
  run_.harness.device = "cpu";
  if (crash.memory_limit > 0) run_.process.rss_limit_mb = crash.memory_limit;
  for (const Input& input : crash.suspects) suspects_.insert(InputHash(input));
}

LoadedHarness IsolatedRunner::LoadModels(Watchdog& watchdog) {
  const auto choose = [&](const std::vector<Sample>& samples, uint64_t models) {
    models_hash_ = models;
    const config::SkipList skips = state::ReadSkipList(run_, models);
    std::vector<Input> seeds = SpreadSeeds(samples, attempt_ == 0 ? kProbes : kMostAttempts + 1,
                                           [&](uint64_t seed) { return skips.SkipsInput(seed); });
    if (attempt_ > 0) {
      std::ranges::stable_partition(
          seeds, [&](const Input& seed) { return !suspects_.contains(InputHash(seed)); });
      seeds = {seeds[(attempt_ - 1) % seeds.size()]};
    }
    Probes probes = ProbesOf(seeds, /*plain=*/true);
    probes.checks = false;
    return probes;
  };
  const auto watched_call = [&](const std::function<void()>& call) {
    const engine::ModelCall watched(watchdog);
    call();
  };
  SeedSources sources = config::SourcesOf(run_.seeds);
  sources.memory = run_.campaign.search.seed_memory;
  return LoadHarness(config::SpecOf(run_.harness), sources,
                     {run_.harness.device, {}, {choose, watched_call}});
}

int IsolatedRunner::RunSteps(const std::vector<Step>& steps, Report& report) {
  Watchdog watchdog(run_.process);
  watchdog.OnCrash([&](const CrashReport& crash) {
    report.failure = crash.failure;
    report.SetText(crash.what);
  });
  try {
    const LoadedHarness loaded = LoadModels(watchdog);
    report.refused = true;
    CheckRoom(run_.process.rss_limit_mb.value_or(0));
    report.refused = false;
    for (const Step& step : steps) {
      report.step = &step - steps.data();
      const Model& model = *loaded.harness.models[step.model];
      const engine::ModelCall call(watchdog);
      if (!step.graph) {
        model.Confirm(step.input->values);
      } else if (model.info().white_box()) {
        model.Run({{step.input->values}, Taps::kDetailed, {FirstScore()}, /*graph_will_do=*/true});
      }
    }
    report.step = steps.size();
  } catch (const InputError& error) {
    report.SetText(error.what());
  }
  return 0;
}

std::optional<StepFailure> IsolatedRunner::Run(const std::vector<Step>& steps) {
  const StopSignals signals;
  for (;; ++attempt_) {
    const std::shared_ptr<Report> report = MakeShared<Report>();
    // The process that died has said it all once.
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    ChildProcess child([&] { return RunSteps(steps, *report); }, nowhere);
    close(nowhere);
    const ExitStatus exit_status = Await(child);
    if (report->step == steps.size()) return std::nullopt;

    const bool refused = !report->failure && exit_status.code == 0;
    std::string what = report->text.data();
    if (what.empty()) {
      what = exit_status.signal != 0
                 ? DiedOf(exit_status.signal)
                 : fmt::format("ended its process with status {}", exit_status.code);
    }
    // It is the kernel that sends SIGKILL, when the machine has no memory left.
    const Failure failure = report->failure.value_or(
        exit_status.signal == SIGKILL ? Failure::kMemory : Failure::kCrash);
    if (report->step) return StepFailure{*report->step, failure, what};
    if (!report->refused && attempt_ < kMostAttempts) continue;
    if (refused) throw InputError("{}", what);
    throw InputError("a model {} while it loaded, with each of {} seeds tried. No input is blamed.",
                     what, kMostAttempts);
  }
}

struct FatalStep {
  Step step;
  StepFailure failed;
  std::set<size_t> models;  // All whose runtimes fail.
};

std::optional<FatalStep> FindFatalStep(IsolatedRunner& runner, const CrashReport& crash,
                                       size_t models) {
  std::vector<Step> steps;
  for (const bool graph : {false, true}) {
    for (const Input& input : crash.suspects) {
      for (size_t model = 0; model < models; ++model) steps.push_back({&input, model, graph});
    }
  }
  while (std::optional<StepFailure> failed = runner.Run(steps)) {
    const Step step = steps[failed->step];
    steps.erase(steps.begin(), steps.begin() + failed->step + 1);
    // An earlier input may have damaged or filled the memory, but it has not used this one's time.
    if (failed->step > 0 && failed->failure != Failure::kTimeout) failed = runner.Run({step});
    if (!failed) continue;
    FatalStep fatal{step, *failed, {step.model}};
    for (size_t other = step.model + 1; other < models && !step.graph; ++other) {
      if (runner.Run({{step.input, other}})) fatal.models.insert(other);
    }
    return fatal;
  }
  return std::nullopt;
}

Finding FindingOf(const FatalStep& fatal, const Harness& harness) {
  const Input& input = *fatal.step.input;
  Finding finding{.input = input, .fatal = ToString(fatal.failed.failure)};
  Matrix& scores = finding.confirmed.scores = Matrix(harness.models.size(), harness.classes());
  std::ranges::fill(scores.data, NAN);
  for (size_t model = 0; model < harness.models.size(); ++model) {
    if (fatal.models.contains(model)) continue;
    std::ranges::copy(harness.models[model]->Confirm(input.values).scores, scores[model].begin());
  }
  finding.seed = finding.untouched() ? harness.oracle->Refer(scores)
                                     : ConfirmSeed(harness, input.origin.root).seed;
  finding.confirmed.verdict = harness.oracle->Judge(scores, finding.seed);
  finding.confirmed.verdict.kind = Verdict::Kind::kError;
  finding.confirmed.detail =
      harness.models[fatal.step.model]->info().name + ' ' + fatal.failed.what;
  return finding;
}

// Returns the number of new findings.
size_t Record(const Finding& finding, const config::RunConfig& run, const Harness& harness) {
  state::Findings findings(run.campaign.store, harness, output::Console(),
                           state::Findings::Guard::kLease);
  bool saved = false;
  findings.on_saved = [&](const Finding& /*same*/, const Path& file) {
    output::PrintSaved(finding, file, harness);
    saved = true;
  };
  findings.Resume();
  const bool is_new = findings.Record(finding).finding;
  findings.Flush();
  if (!saved) {
    output::Say("{}: {}.{}", finding.input.origin.root->name, Describe(finding.confirmed, harness),
                is_new ? "" : " That seed has such a finding already.");
  }
  return findings.found_now();
}

// They are no findings, so they have another name and no line in the log.
void SaveSuspects(std::span<const Input> inputs, const config::RunConfig& run, const Space& space) {
  if (run.campaign.store.read_only || inputs.empty()) return;
  const state::Workdir workdir(run.campaign.store.artifact_prefix);
  CreateFolder(workdir.Log().parent_path());
  for (const Input& input : inputs) {
    const std::string bytes = Encode(input, space);
    WriteFile(workdir.Suspect(FileName(bytes, space)), bytes);
  }
  output::Say("INFO: saved {} as {}*.", Count(inputs.size(), "input"),
              workdir.Suspect("").string());
}

void ReportUnexplained(const CrashReport& crash, const config::RunConfig& run, const Space& space) {
  const std::map<Failure, std::string_view> advice = {
      {Failure::kCrash, "The crash may need a whole batch, or an earlier one."},
      {Failure::kTimeout, "Raise -timeout, or lower -batch."},
      {Failure::kMemory, "Raise -rss_limit_mb, or lower -batch or -threads."}};
  output::Say("INFO: no input in flight fails alone, so none is blamed. {}",
              advice.at(crash.failure));
  if (crash.failure == Failure::kCrash) SaveSuspects(crash.suspects, run, space);
}

CrashCause BlameInput(const config::RunConfig& run, const CrashReport& crash) {
  output::Say("INFO: trying {} in flight, alone in a fresh process.",
              Count(crash.suspects.size(), "input"));
  IsolatedRunner runner(run, crash);
  const std::optional<FatalStep> fatal =
      FindFatalStep(runner, crash, config::SpecOf(run.harness).models.size());
  Watchdog watchdog(run.process);
  const Harness harness = runner.LoadModels(watchdog).harness;
  if (!fatal) {
    if (!crash.loading || crash.plain) {
      ReportUnexplained(crash, run, harness.space);
      return {crash.failure};
    }
    output::Say(
        "WARNING: a model {} on noise, with which models are checked as they load. That check is "
        "left out.",
        crash.what);
    state::LogCrash(run, runner.models_hash(), crash.failure, nullptr, /*finding=*/false);
    return {crash.failure, CrashInput::kNoise};
  }
  const Input& input = *fatal->step.input;
  CrashCause cause{
      fatal->failed.failure,
      input.values == input.origin.root->values ? CrashInput::kSeed : CrashInput::kMutant,
      InputHash(input)};
  if (fatal->step.graph) {
    output::Say(
        "WARNING: our own graph of {} {} on an input from {}. Its runtime answers, so that is no "
        "finding.",
        harness.models[fatal->step.model]->info().name, fatal->failed.what,
        input.origin.root->name);
    SaveSuspects({&input, 1}, run, harness.space);
  } else {
    const Finding finding = [&] {
      const engine::ModelCall call(watchdog);
      return FindingOf(*fatal, harness);
    }();
    cause.found = Record(finding, run, harness);
    finding.Bucket().copy(cause.bucket.data(), cause.bucket.size() - 1);
    Describe(finding.confirmed, harness).copy(cause.answers.data(), cause.answers.size() - 1);
  }
  // Last, so that an input is never passed over without having been reported.
  state::LogCrash(run, runner.models_hash(), cause.failure, &input, !fatal->step.graph);
  return cause;
}

}  // namespace

CrashCause FindCrashingInput(const config::RunConfig& run, const CrashReport& crash) {
  try {
    return BlameInput(run, crash);
  } catch (const Interruption&) {
    return {.failure = crash.failure, .interrupted = true};
  }
}

bool GoesOnAlone(const CrashCause& cause, const config::RunConfig& run) {
  return cause.blamed == CrashInput::kNoise ||
         (cause.blamed == CrashInput::kSeed && cause.failure == Failure::kCrash &&
          !run.campaign.store.read_only);
}

int ExitCodeOf(const CrashCause& cause, const config::RunConfig& run) {
  if (cause.interrupted) return config::kExitInterrupted;
  const int code = ExitCodeOf(cause.failure, run.process);
  // -error_exitcode=0 excuses findings, and not a run that broke off without one.
  return code == 0 && cause.unexplained() ? config::kExitBadInput : code;
}

}  // namespace dxp::supervise
