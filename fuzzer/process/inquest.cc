#include "fuzzer/process/inquest.h"

#include "corpus/formats/formats.h"
#include "corpus/store.h"
#include "corpus/base/text.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/state/crash_log.h"
#include "fuzzer/process/trial.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/replay_command.h"
#include "fuzzer/state/findings.h"

namespace dxp {
namespace {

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
  const Reference seed = harness.oracle->Refer(
      finding.untouched() ? scores : harness.Confirm(input.origin.root->values).scores);
  finding.seed_label = seed.label;
  finding.confirmed.verdict = harness.oracle->Judge(scores, seed);
  finding.confirmed.verdict.kind = Verdict::Kind::kError;
  finding.confirmed.detail =
      harness.models[conviction.step.model]->info().name + ' ' + conviction.fatality.what;
  return finding;
}

size_t Record(const Finding& finding, const Options& options, const Harness& harness) {
  Findings findings(options, harness,
                    options.paths.empty() ? Path() : StateFolder(options.paths[0]),
                    Findings::Guard::kLease);
  findings.Resume();
  const Buckets& buckets = finding.untouched() ? findings.untouched() : findings.mutants();
  const size_t files = buckets.files();
  const bool is_new = findings.Record(finding).finding;
  findings.Flush();
  const std::string& seed = finding.input.origin.root->name;
  const std::string text = fmt::format("{}{}: {}.", seed, finding.untouched() ? ", untouched" : "",
                                       Describe(finding.confirmed, harness));
  if (buckets.files() == files) {
    Say("{}{}", text, is_new ? "" : " That seed has such a finding already.");
    return findings.found_now();
  }
  const Path file = !options.exact_artifact_path.empty()
                        ? options.exact_artifact_path
                        : options.artifact_prefix + "crash-" +
                              FileName(Encode(finding.input, harness.space), harness.space);
  Say("{} Test unit written to {}{}", text, file.has_parent_path() ? "" : "./", file.string());
  return findings.found_now();
}

// They are no findings, so they have another name and no line in the log.
void SaveSuspects(std::span<const Input> inputs, const Options& options, const Space& space) {
  if (options.dry() || inputs.empty()) return;
  const std::string start = options.artifact_prefix + "suspect-";
  CreateFolder(Path(start).parent_path());
  for (const Input& input : inputs) {
    const std::string bytes = Encode(input, space);
    WriteFile(start + FileName(bytes, space), bytes);
  }
  Say("INFO: saved {} as {}*.", Count(inputs.size(), "input"), start);
}

void Acquit(const Death& death, const Options& options, const Space& space) {
  const std::map<Failure, std::string_view> advice = {
      {Failure::kCrash, "The crash may need a whole batch, or an earlier one."},
      {Failure::kTimeout, "Raise -timeout, or lower -batch."},
      {Failure::kMemory, "Raise -rss_limit_mb, or lower -batch or -threads."}};
  Say("INFO: no input in flight fails alone, so none is blamed. {}", advice.at(death.failure));
  if (death.failure == Failure::kCrash) SaveSuspects(death.suspects, options, space);
}

Ruling Inquire(const Options& options, const Death& death) {
  Say("INFO: trying {} in flight, alone in a fresh process.",
      Count(death.suspects.size(), "input"));
  Trial trial(options, death);
  const std::optional<Conviction> conviction = Convict(trial, death, SpecOf(options).models.size());
  Watch watch(options);
  const Harness harness = trial.LoadModels(watch).harness;
  if (!conviction) {
    if (!death.loading || death.plain) {
      Acquit(death, options, harness.space);
      return {death.failure};
    }
    Say("WARNING: a model {} on noise, with which models are checked as they load. That check is "
        "left out.",
        death.what);
    AddHazard(options, trial.models_hash(), death.failure, nullptr, /*finding=*/false);
    return {death.failure, Culprit::kNoise};
  }
  const Input& input = *conviction->step.input;
  Ruling ruling{conviction->fatality.failure,
                input.values == input.origin.root->values ? Culprit::kSeed : Culprit::kMutant,
                HazardHash(input)};
  if (conviction->step.graph) {
    Say("WARNING: our own graph of {} {} on an input from {}. Its runtime answers, so that is no "
        "finding.",
        harness.models[conviction->step.model]->info().name, conviction->fatality.what,
        input.origin.root->name);
    SaveSuspects({&input, 1}, options, harness.space);
  } else {
    const Finding finding = [&] {
      const Watch::Call call(watch);
      return FindingOf(*conviction, harness);
    }();
    ruling.found = Record(finding, options, harness);
    finding.Bucket().copy(ruling.bucket.data(), ruling.bucket.size() - 1);
    Describe(finding.confirmed, harness).copy(ruling.answers.data(), ruling.answers.size() - 1);
  }
  // Last, so that an input is never passed over without having been reported.
  AddHazard(options, trial.models_hash(), ruling.failure, &input, !conviction->step.graph);
  return ruling;
}

}  // namespace

Ruling HoldInquest(const Options& options, const Death& death) {
  try {
    return Inquire(options, death);
  } catch (const Interruption&) {
    return {.failure = death.failure, .interrupted = true};
  }
}

bool GoesOnAlone(const Ruling& ruling, const Options& options) {
  return ruling.culprit == Culprit::kNoise ||
         (ruling.culprit == Culprit::kSeed && ruling.failure == Failure::kCrash && !options.dry());
}

int ExitCodeOf(const Ruling& ruling, const Options& options) {
  if (ruling.interrupted) return kExitInterrupted;
  const int code = ExitCodeOf(ruling.failure, options);
  // -error_exitcode=0 excuses findings, and not a run that broke off without one.
  return code == 0 && ruling.unexplained() ? kExitBadInput : code;
}

}  // namespace dxp
