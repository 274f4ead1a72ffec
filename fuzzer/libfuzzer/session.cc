#include "fuzzer/libfuzzer/session.h"

#include <tbb/task_arena.h>

#include <cerrno>
#include <csignal>

#include "fuzzer/analysis/true_labels.h"
#include "fuzzer/engine/intake.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"
#include "mutators/strategy.h"

namespace dxp::libfuzzer {
namespace {

class Preprocessed : public Model {
 public:
  using Step = std::function<Values(std::span<const float>)>;

  Preprocessed(std::unique_ptr<Model> model, Step step)
      : model_(std::move(model)), step_(std::move(step)), info_(model_->info()) {
    // The log then says that its findings are not the bare model's.
    info_.options["preprocess"] = program_invocation_short_name;
  }

  const ModelInfo& info() const override { return info_; }

  Response Run(const Request& request) const override {
    Request changed = request;
    std::vector<Values> inputs;
    inputs.reserve(request.inputs.size());
    for (auto& input : changed.inputs) input = inputs.emplace_back(step_(input));
    return model_->Run(changed);
  }

  Confirmation Confirm(std::span<const float> input) const override {
    return model_->Confirm(step_(input));
  }

  std::string FirstNonFinite(std::span<const float> input) const override {
    return model_->FirstNonFinite(step_(input));
  }

  std::string GraphFailure() const override { return model_->GraphFailure(); }

 private:
  std::unique_ptr<Model> model_;
  Step step_;
  ModelInfo info_;
};

// Puts the user's code before every model, for as long as `active` is true. That flag must outlive
// the harness. Throws an InputError for sets, whose values are places and not amounts.
void AddPreprocessing(const Preprocess& preprocess, const bool& active, Harness& harness) {
  if (harness.space.codec && harness.space.kind != InputKind::kTable)
    throw InputError(
        "pre-processing takes images, tensors or table rows, but not sets, texts, sounds or named "
        "arrays.");
  for (size_t model = 0; model < harness.models.size(); ++model) {
    const auto step = [=, &active, space = harness.space](std::span<const float> input) {
      Values values(input.begin(), input.end());
      if (active) preprocess(model, space, values);
      return values;
    };
    harness.models[model] = std::make_unique<Preprocessed>(std::move(harness.models[model]), step);
  }
}

// libFuzzer sees to the limits, and writes the corpus.
config::RunConfig DryConfig(const Arguments& arguments) {
  config::RunConfig run = arguments.run;
  config::CampaignConfig& campaign = run.campaign;
  campaign.coverage.store_ranges = !campaign.store.read_only && !arguments.inherited;
  campaign.store.read_only = true;
  campaign.limits = {.runs = 0};
  run.process.rss_limit_mb = 0;
  if (arguments.mode == Mode::kFuzz) return run;
  run.seeds.max_seeds = 0;
  if (arguments.mode == Mode::kMerge) return run;
  run.seeds.seed_inputs.clear();
  campaign.store.corpus.clear();
  campaign.coverage.criteria.clear();
  return run;
}

// libFuzzer handles only the signals for which it finds no handler.
std::unique_ptr<supervise::Watchdog> WatchWithoutSignals(const config::ProcessConfig& process) {
  std::array<struct sigaction, SIGSYS> before{};
  for (int signal = 1; signal < SIGSYS; ++signal) sigaction(signal, nullptr, &before[signal]);
  auto watchdog = std::make_unique<supervise::Watchdog>(process);
  for (int signal = 1; signal < SIGSYS; ++signal) sigaction(signal, &before[signal], nullptr);
  return watchdog;
}

// A merge must measure with the ranges that its inputs were kept under, and leave them with the
// result.
void InheritRanges(const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    for (const Path& file : state::Workdir("", folder).AllRanges()) {
      const Path copy = StateFolder(folders[0]) / file.filename();
      if (!Exists(copy)) WriteFile(copy, ReadFile(file));
    }
  }
}

}  // namespace

Session::Session(Arguments given, const Preprocess& preprocess)
    : arguments(std::move(given)),
      dry(DryConfig(arguments)),
      watchdog(WatchWithoutSignals(dry.process)),
      has_preprocess(preprocess != nullptr) {
  const Path& folder = dry.campaign.store.corpus;
  const bool store_ranges = dry.campaign.coverage.store_ranges;
  if (!folder.empty() && store_ranges) RefuseSourceFolder(folder);
  LoadedHarness loaded =
      LoadHarness(config::SpecOf(dry.harness, output::Console()), config::SourcesOf(dry.seeds),
                  {dry.harness.device, output::Console()});
  harness = std::move(loaded.harness);
  CheckStrategy(dry.campaign.search.strategy, dry.campaign.search, harness);
  // Seeds are taken in without the user's code, which the labels may need.
  const bool checks_labels = arguments.mode == Mode::kFuzz && !arguments.inherited && !preprocess;
  const analysis::TrueLabels labels(checks_labels ? dry.seeds : config::SeedConfig(), harness,
                                    loaded.samples, output::Console());
  units.emplace(harness, std::exchange(loaded.samples, {}));
  if (preprocess) AddPreprocessing(preprocess, preprocessing, harness);
  if (!arguments.inherited) output::PrintSetting(harness, arguments.mode == Mode::kFuzz);

  if (!folder.empty()) CreateFolder(store_ranges ? StateFolder(folder) : folder);
  if (arguments.mode == Mode::kMerge && store_ranges) InheritRanges(dry.seeds.paths);
  if (arguments.mode == Mode::kFuzz) {
    preprocessing = true;  // It judges earlier findings.
    findings.emplace(arguments.run.campaign.store, harness);
    preprocessing = false;
  }
  TakeInSeeds(labels.AsFunction());
}

// Mutants are left out, since libFuzzer runs them itself.
void Session::TakeInSeeds(engine::TrueLabel true_label) {
  const Space& space = harness.space;
  std::vector<Sample> samples;
  for (const RootPtr& root : units->roots())
    samples.push_back({space.kind, space.shape, space.whole, {}, root->name, {}, 0, {}, root});

  const bool quiet = arguments.inherited || arguments.mode == Mode::kReplay;
  campaign.emplace(dry.campaign, harness, quiet ? Messages() : output::Console(), *watchdog);
  tbb::task_arena(std::max(1, dry.campaign.search.threads)).execute([&] {
    engine::TakeIn({std::move(samples), std::move(true_label)}, *campaign);
  });
  for (Seed& seed : campaign->corpus.seeds()) {
    if (findings) seed.findings = std::ssize(findings->mutants().Of(seed.root->hash));
  }
}

Seed* Session::Find(const Root& root) {
  const auto place = campaign->places.find(root.hash);
  return place == campaign->places.end() ? nullptr : &campaign->corpus.seeds()[place->second];
}

}  // namespace dxp::libfuzzer
