#include "fuzzer/libfuzzer/session.h"

#include <tbb/task_arena.h>

#include <csignal>

#include "fuzzer/config/harness_config.h"
#include "fuzzer/engine/accuracy.h"
#include "fuzzer/libfuzzer/preprocessed.h"
#include "fuzzer/report/console.h"
#include "fuzzer/report/summary.h"
#include "fuzzer/engine/runner.h"
#include "fuzzer/engine/intake.h"
#include "mutators/strategy.h"

namespace dxp::libfuzzer {
namespace {

Options DryOptions(const Arguments& arguments) {
  Options options = arguments.options;
  // libFuzzer sees to the limits.
  static_cast<LimitOptions&>(options) = {.runs = 0, .timeout = options.timeout};
  options.store_ranges = !arguments.options.dry() && !arguments.inherited;
  if (arguments.mode == Mode::kFuzz) return options;
  options.max_seeds = 0;
  if (arguments.mode == Mode::kMerge) return options;
  options.seed_inputs.clear();
  options.coverage.clear();
  return options;
}

// libFuzzer handles only the signals for which it finds no handler.
std::unique_ptr<Watch> WatchWithoutSignals(const Options& options) {
  std::array<struct sigaction, SIGSYS> before{};
  for (int signal = 1; signal < SIGSYS; ++signal) sigaction(signal, nullptr, &before[signal]);
  auto watch = std::make_unique<Watch>(options);
  for (int signal = 1; signal < SIGSYS; ++signal) sigaction(signal, &before[signal], nullptr);
  return watch;
}

// A merge must measure with the ranges that its inputs were kept under, and leave them with the
// result.
void InheritRanges(const std::vector<Path>& folders) {
  const Path state = StateFolder(folders[0]);
  std::error_code unknown;
  for (const Path& folder : folders) {
    for (const auto& file : std::filesystem::directory_iterator(StateFolder(folder), unknown)) {
      const Path name = file.path().filename();
      const bool is_profile = name.string().starts_with("profile-") && name.extension() == ".npy";
      if (is_profile && !exists(state / name, unknown)) WriteFile(state / name, ReadFile(file));
    }
  }
}

}  // namespace

Session::Session(Arguments given, const Preprocess& preprocess)
    : arguments(std::move(given)),
      dry(DryOptions(arguments)),
      watch(WatchWithoutSignals(dry)),
      has_preprocess(preprocess != nullptr) {
  const Path folder = dry.paths.empty() || arguments.mode == Mode::kReplay ? Path() : dry.paths[0];
  if (!folder.empty() && dry.store_ranges) RefuseSourceFolder(folder);
  LoadedHarness loaded = Load(dry);
  harness = std::move(loaded.harness);
  CheckStrategy(dry.strategy, dry, harness);
  // Seeds are taken in without the user's code, which the labels may need.
  const bool checks_labels = arguments.mode == Mode::kFuzz && !arguments.inherited && !preprocess;
  const TrueLabels labels(checks_labels ? dry : Options(), harness, loaded.samples, Console());
  units.emplace(harness, std::exchange(loaded.samples, {}));
  if (preprocess) AddPreprocessing(preprocess, preprocessing, harness);
  if (!arguments.inherited) PrintSetting(harness, arguments.mode == Mode::kFuzz);

  if (!folder.empty()) CreateFolder(dry.store_ranges ? StateFolder(folder) : folder);
  if (arguments.mode == Mode::kMerge && dry.store_ranges) InheritRanges(dry.paths);
  if (arguments.mode == Mode::kFuzz) {
    preprocessing = true;  // It judges earlier findings.
    recorder.emplace(arguments.options, harness, folder.empty() ? Path() : StateFolder(folder));
    preprocessing = false;
  }
  TakeInSeeds(folder, dry.batch > 0 ? dry.batch : UsualBatch(harness, loaded.device != "cpu"));
  CheckAccuracy(*campaign, labels);
}

// Mutants are left out, since libFuzzer runs them itself.
void Session::TakeInSeeds(const Path& folder, size_t batch) {
  const Space& space = harness.space;
  std::vector<Sample> samples;
  for (const RootPtr& root : units->roots())
    samples.push_back({space.kind, space.shape, space.whole, {}, root->name, {}, 0, {}, root});
  campaign.emplace(dry, harness, folder, batch, *watch);
  const bool quiet = arguments.inherited || arguments.mode == Mode::kReplay;
  tbb::task_arena(std::max(1, dry.threads)).execute([&] {
    TakeIn(std::move(samples), *campaign, quiet ? Messages() : Console());
  });
  for (Seed& seed : campaign->corpus.seeds()) {
    if (recorder) seed.findings = std::ssize(recorder->mutants().Of(seed.root->hash));
  }
}

Seed* Session::Find(const Root& root) {
  const auto place = campaign->places.find(root.hash);
  return place == campaign->places.end() ? nullptr : &campaign->corpus.seeds()[place->second];
}

}  // namespace dxp::libfuzzer
