#include "fuzzer/process/trial.h"

#include <fcntl.h>
#include <unistd.h>

#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/children.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/process/probes.h"
#include "fuzzer/engine/runner.h"

namespace dxp {
namespace {

constexpr size_t kMostAttempts = 6;

Ending Await(Forked& child) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (StopSignals::interrupted() || Orphaned()) throw Interruption();
    if (const std::optional<Ending> ending = child.Poll()) return *ending;
  }
}

}  // namespace

// What the child leaves for its parent.
struct Trial::Report {
  std::optional<size_t> step;  // Nothing while it loads.
  std::optional<Failure> failure;
  bool refused = false;  // Whether the text is an InputError that other seeds cannot mend.
  std::array<char, 1024> text{};

  void Say(std::string_view words) { words.copy(text.data(), text.size() - 1); }
};

Trial::Trial(Options options, const Death& death)
    : options_(std::move(options)), attempt_(death.loading ? 1 : 0) {
  options_.device = "cpu";
  if (death.memory_limit > 0) options_.rss_limit_mb = death.memory_limit;
  for (const Input& input : death.suspects) suspects_.insert(HazardHash(input));
}

LoadedHarness Trial::LoadModels(Watch& watch) {
  const auto choose = [&](const std::vector<Sample>& samples, uint64_t models) {
    models_hash_ = models;
    const Hazards hazards = ReadHazards(options_, models);
    std::vector<Input> seeds =
        SpreadSeeds(samples, attempt_ == 0 ? kProbes : kMostAttempts + 1,
                    [&](uint64_t seed) { return hazards.perils.inputs.contains(seed); });
    if (attempt_ > 0) {
      std::ranges::stable_partition(
          seeds, [&](const Input& seed) { return !suspects_.contains(HazardHash(seed)); });
      seeds = {seeds[(attempt_ - 1) % seeds.size()]};
    }
    Probes probes = ProbesOf(seeds, /*plain=*/true);
    probes.checks = false;
    return probes;
  };
  const auto run = [&](const std::function<void()>& call) {
    const Watch::Call watched(watch);
    call();
  };
  SeedSources sources = SourcesOf(options_);
  sources.memory = SeedMemory(options_);
  return LoadHarness(SpecOf(options_), sources, {options_.device, {}, {choose, run}});
}

int Trial::RunSteps(const std::vector<Step>& steps, Report& report) {
  Watch watch(options_);
  watch.OnDeath([&](const Death& death) {
    report.failure = death.failure;
    report.Say(death.what);
  });
  try {
    const LoadedHarness loaded = LoadModels(watch);
    report.refused = true;
    CheckRoom(options_.rss_limit_mb);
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

}  // namespace dxp
