#include "fuzzer/supervise/crashing_input.h"
#include "corpus/formats/formats.h"
#include "corpus/store.h"
#include "corpus/base/text.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/output/console.h"
#include "fuzzer/state/replay_command.h"
#include "fuzzer/state/findings.h"
#include "fuzzer/supervise/watchdog.h"
#include "harnesses/harness.h"
#include <fcntl.h>
#include <unistd.h>
#include "fuzzer/supervise/child_process.h"
#include "fuzzer/supervise/guarded_load.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/output/status_lines.h"

namespace dxp {
namespace {

// Runs inputs that may be fatal, one at a time and each model in turn, in a fresh child process.

struct Step {
  const Input* input = nullptr;
  size_t model = 0;
  bool graph = false;  // Our own graph with its gradient, in place of the runtime.
};

struct Fatality {
  size_t step = 0;
  Failure failure = Failure::kCrash;
  std::string what;  // As in Death.
};

// The user has asked for an end while a trial ran.
struct Interruption : std::exception {};

class Trial {
 public:
  // `death` says which seeds the models are better not loaded with, and what the memory limit is.
  Trial(RunConfig run, const Death& death);

  // The first step that the child does not survive. Throws an InputError if the models cannot be
  // loaded at all, and an Interruption.
  std::optional<Fatality> Run(const std::vector<Step>& steps);

  // Loads the models into this process, in the way that the last child survived.
  LoadedHarness LoadModels(Watch& watch);

  // Known after LoadModels.
  uint64_t models_hash() const { return models_hash_; }

 private:
  struct Report;

  int RunSteps(const std::vector<Step>& steps, Report& report);

  RunConfig run_;
  std::set<uint64_t> suspects_;
  size_t attempt_;  // 0 loads with the usual seeds, and each later one with another single seed.
  uint64_t models_hash_ = 0;
};

constexpr size_t kMostAttempts = 6;

Ending Await(Forked& child) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (StopSignals::interrupted() || Orphaned()) throw Interruption();
    if (const std::optional<Ending> ending = child.Poll()) return *ending;
  }
}

// What the child leaves for its parent.
struct Trial::Report {
  std::optional<size_t> step;  // Nothing while it loads.
  std::optional<Failure> failure;
  bool refused = false;  // Whether the text is an InputError that other seeds cannot mend.
  std::array<char, 1024> text{};

  void Say(std::string_view words) { words.copy(text.data(), text.size() - 1); }
};

Trial::Trial(RunConfig run, const Death& death)
    : run_(std::move(run)), attempt_(death.loading ? 1 : 0) {
  run_.harness.device = "cpu";
  if (death.memory_limit > 0) run_.process.rss_limit_mb = death.memory_limit;
  for (const Input& input : death.suspects) suspects_.insert(InputHash(input));
}

LoadedHarness Trial::LoadModels(Watch& watch) {
  const auto choose = [&](const std::vector<Sample>& samples, uint64_t models) {
    models_hash_ = models;
    const SkipList skips = ReadSkipList(run_, models);
    std::vector<Input> seeds =
        SpreadSeeds(samples, attempt_ == 0 ? kProbes : kMostAttempts + 1,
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
    const Watch::Call watched(watch);
    call();
  };
  SeedSources sources = SourcesOf(run_.seeds);
  sources.memory = run_.campaign.search.seed_memory;
  return LoadHarness(SpecOf(run_.harness), sources, {run_.harness.device, {}, {choose, watched_call}});
}

int Trial::RunSteps(const std::vector<Step>& steps, Report& report) {
  Watch watch(run_.process);
  watch.OnDeath([&](const Death& death) {
    report.failure = death.failure;
    report.Say(death.what);
  });
  try {
    const LoadedHarness loaded = LoadModels(watch);
    report.refused = true;
    CheckRoom(run_.process.rss_limit_mb.value_or(0));
    report.refused = false;
    for (const Step& step : steps) {
      report.step = &step - steps.data();
      const Model& model = *loaded.harness.models[step.model];
      const Watch::Call call(watch);
      if (!step.graph) {
        model.Confirm(step.input->values);
      } else if (model.info().white_box()) {
        model.Run({{step.input->values}, Taps::kDetailed, {FirstScore()}, /*graph_will_do=*/true});
      }
    }
    report.step = steps.size();
  } catch (const InputError& error) {
    report.Say(error.what());
  }
  return 0;
}

std::optional<Fatality> Trial::Run(const std::vector<Step>& steps) {
  const StopSignals signals;
  for (;; ++attempt_) {
    const std::shared_ptr<Report> report = MakeShared<Report>();
    // The process that died has said it all once.
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    Forked child([&] { return RunSteps(steps, *report); }, nowhere);
    close(nowhere);
    const Ending ending = Await(child);
    if (report->step == steps.size()) return std::nullopt;

    const bool refused = !report->failure && ending.code == 0;
    std::string what = report->text.data();
    if (what.empty()) {
      what = ending.signal != 0 ? DiedOf(ending.signal)
                                : fmt::format("ended its process with status {}", ending.code);
    }
    // It is the kernel that sends SIGKILL, when the machine has no memory left.
    const Failure failure =
        report->failure.value_or(ending.signal == SIGKILL ? Failure::kMemory : Failure::kCrash);
    if (report->step) return Fatality{*report->step, failure, what};
    if (!report->refused && attempt_ < kMostAttempts) continue;
    if (refused) throw InputError("{}", what);
    throw InputError("a model {} while it loaded, with each of {} seeds tried. No input is blamed.",
                     what, kMostAttempts);
  }
}

struct Conviction {
  Step step;
  Fatality fatality;
  std::set<size_t> models;  // All whose runtimes fail.
};

std::optional<Conviction> Convict(Trial& trial, const Death& death, size_t models) {
  std::vector<Step> steps;
  for (const bool graph : {false, true}) {
    for (const Input& input : death.suspects) {
      for (size_t model = 0; model < models; ++model) steps.push_back({&input, model, graph});
    }
  }
  while (std::optional<Fatality> fatality = trial.Run(steps)) {
    const Step step = steps[fatality->step];
    steps.erase(steps.begin(), steps.begin() + fatality->step + 1);
    // An earlier input may have damaged or filled the memory, but it has not used this one's time.
    if (fatality->step > 0 && fatality->failure != Failure::kTimeout) fatality = trial.Run({step});
    if (!fatality) continue;
    Conviction conviction{step, *fatality, {step.model}};
    for (size_t other = step.model + 1; other < models && !step.graph; ++other) {
      if (trial.Run({{step.input, other}})) conviction.models.insert(other);
    }
    return conviction;
  }
  return std::nullopt;
}

Finding FindingOf(const Conviction& conviction, const Harness& harness) {
  const Input& input = *conviction.step.input;
  Finding finding{.input = input, .fatal = ToString(conviction.fatality.failure)};
  Matrix& scores = finding.confirmed.scores = Matrix(harness.models.size(), harness.classes());
  std::ranges::fill(scores.data, NAN);
  for (size_t model = 0; model < harness.models.size(); ++model) {
    if (conviction.models.contains(model)) continue;
    std::ranges::copy(harness.models[model]->Confirm(input.values).scores, scores[model].begin());
  }
  finding.seed = finding.untouched() ? harness.oracle->Refer(scores) : ConfirmSeed(harness, input.origin.root).seed;
  finding.confirmed.verdict = harness.oracle->Judge(scores, finding.seed);
  finding.confirmed.verdict.kind = Verdict::Kind::kError;
  finding.confirmed.detail =
      harness.models[conviction.step.model]->info().name + ' ' + conviction.fatality.what;
  return finding;
}

// Returns the number of new findings.
size_t Record(const Finding& finding, const RunConfig& run, const Harness& harness) {
  Findings findings(run.campaign.store, harness, Console(), Findings::Guard::kLease);
  bool saved = false;
  findings.on_saved = [&](const Finding& /*same*/, const Path& file) {
    PrintSaved(finding, file, harness);
    saved = true;
  };
  findings.Resume();
  const bool is_new = findings.Record(finding).finding;
  findings.Flush();
  if (!saved) {
    Say("{}: {}.{}", finding.input.origin.root->name, Describe(finding.confirmed, harness), is_new ? "" : " That seed has such a finding already.");
  }
  return findings.found_now();
}

// They are no findings, so they have another name and no line in the log.
void SaveSuspects(std::span<const Input> inputs, const RunConfig& run, const Space& space) {
  if (run.campaign.store.read_only || inputs.empty()) return;
  const Workdir workdir(run.campaign.store.artifact_prefix);
CreateFolder(workdir.Log().parent_path());
  for (const Input& input : inputs) {
    const std::string bytes = Encode(input, space);
    WriteFile(workdir.Suspect(FileName(bytes, space)), bytes);
  }
  Say("INFO: saved {} as {}*.", Count(inputs.size(), "input"), workdir.Suspect("").string());
}

void Acquit(const Death& death, const RunConfig& run, const Space& space) {
  const std::map<Failure, std::string_view> advice = {
      {Failure::kCrash, "The crash may need a whole batch, or an earlier one."},
      {Failure::kTimeout, "Raise -timeout, or lower -batch."},
      {Failure::kMemory, "Raise -rss_limit_mb, or lower -batch or -threads."}};
  Say("INFO: no input in flight fails alone, so none is blamed. {}", advice.at(death.failure));
  if (death.failure == Failure::kCrash) SaveSuspects(death.suspects, run, space);
}

Ruling Inquire(const RunConfig& run, const Death& death) {
  Say("INFO: trying {} in flight, alone in a fresh process.",
      Count(death.suspects.size(), "input"));
  Trial trial(run, death);
  const std::optional<Conviction> conviction = Convict(trial, death, SpecOf(run.harness).models.size());
  Watch watch(run.process);
  const Harness harness = trial.LoadModels(watch).harness;
  if (!conviction) {
    if (!death.loading || death.plain) {
      Acquit(death, run, harness.space);
      return {death.failure};
    }
    Say("WARNING: a model {} on noise, with which models are checked as they load. That check is "
        "left out.",
        death.what);
    LogCrash(run, trial.models_hash(), death.failure, nullptr, /*finding=*/false);
    return {death.failure, Culprit::kNoise};
  }
  const Input& input = *conviction->step.input;
  Ruling ruling{conviction->fatality.failure,
                input.values == input.origin.root->values ? Culprit::kSeed : Culprit::kMutant,
                InputHash(input)};
  if (conviction->step.graph) {
    Say("WARNING: our own graph of {} {} on an input from {}. Its runtime answers, so that is no "
        "finding.",
        harness.models[conviction->step.model]->info().name, conviction->fatality.what,
        input.origin.root->name);
    SaveSuspects({&input, 1}, run, harness.space);
  } else {
    const Finding finding = [&] {
      const Watch::Call call(watch);
      return FindingOf(*conviction, harness);
    }();
    ruling.found = Record(finding, run, harness);
    finding.Bucket().copy(ruling.bucket.data(), ruling.bucket.size() - 1);
    Describe(finding.confirmed, harness).copy(ruling.answers.data(), ruling.answers.size() - 1);
  }
  // Last, so that an input is never passed over without having been reported.
  LogCrash(run, trial.models_hash(), ruling.failure, &input, !conviction->step.graph);
  return ruling;
}

}  // namespace

Ruling HoldInquest(const RunConfig& run, const Death& death) {
  try {
    return Inquire(run, death);
  } catch (const Interruption&) {
    return {.failure = death.failure, .interrupted = true};
  }
}

bool GoesOnAlone(const Ruling& ruling, const RunConfig& run) {
  return ruling.culprit == Culprit::kNoise ||
         (ruling.culprit == Culprit::kSeed && ruling.failure == Failure::kCrash && !run.campaign.store.read_only);
}

int ExitCodeOf(const Ruling& ruling, const RunConfig& run) {
  if (ruling.interrupted) return kExitInterrupted;
  const int code = ExitCodeOf(ruling.failure, run.process);
  // -error_exitcode=0 excuses findings, and not a run that broke off without one.
  return code == 0 && ruling.unexplained() ? kExitBadInput : code;
}

}  // namespace dxp
