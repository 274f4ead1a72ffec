#include "fuzzer/analysis/review.h"

#include <tbb/parallel_for.h>

#include <atomic>
#include <cmath>
#include <ranges>

#include "corpus/formats/codec.h"
#include "fuzzer/analysis/causes.h"
#include "fuzzer/analysis/replies.h"
#include "fuzzer/engine/assessor.h"
#include "fuzzer/state/provenance.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/state/replay_command.h"
#include "harnesses/domains/describe_change.h"

namespace dxp::analysis {
namespace {

// -labels comes before the log. A logged label may be of other models, with more classes.
std::optional<int> TrueLabelOf(const Harness& harness, const ReviewRequest& request,
                               const Artifact& artifact, const Root& root) {
  std::optional<int> label = request.true_label ? request.true_label(root) : std::nullopt;
  if (!label) label = artifact.true_label;
  const bool fits = harness.has_classes() && label >= 0 && label < harness.classes();
  return fits ? label : std::nullopt;
}

struct Reading {
  Case shown;
  Evidence evidence;
  float seed_gap = 0;
  bool seed_agrees = false;
  std::string error;
};

Reading Read(const Harness& harness, const ReviewRequest& request, const Artifact& artifact) {
  Input read;
  try {
    read = harness.Read(artifact.file);
  } catch (const InputError& error) {
    if (artifact.named) throw;
    return {.error = error.what()};
  }
  const Finding untouched = ConfirmSeed(harness, read.origin.root);
  const Finding finding = ConfirmStored(harness, std::move(read), &untouched.seed);
  const Input& input = finding.input;
  const Root& root = *input.origin.root;
  const Confirmed& seed = untouched.confirmed;
  const Reference& reference = untouched.seed;
  const bool classes = harness.has_classes();
  const std::optional<int> true_label = TrueLabelOf(harness, request, artifact, root);
  return {{.file = artifact.file,
           .kind = finding.Kind(),
           .bucket = finding.Bucket(),
           .seed = root.name,
           .seed_hash = root.hash,
           .seed_label = reference.label,
           .true_label = true_label,
           .constraint = input.origin.rule.constraint,
           .margin = finding.confirmed.verdict.margin,
           .replies = Replies(harness, finding.confirmed),
           .seed_replies = Replies(harness, seed),
           .change = DescribeChange(input, harness.space),
           .cells = harness.space.has_features() ? harness.space.codec->Changes(input)
                                                 : std::vector<std::string>(),
           .passages =
               harness.space.kind == InputKind::kText ? PassagesOf(input) : std::vector<Passage>(),
           .distance = DistanceFromSeed(input, harness.space),
           .replay = state::ReplayCommand(request.settings, artifact.file)},
          {.judged = {finding.confirmed, reference, true_label},
           .gap = ScoreGap(finding.confirmed.scores, classes)},
          ScoreGap(seed.scores, classes),
          !seed.verdict.is_finding()};
}

// Seeds on which the models agree show what is ordinary. If there are none, the others must do.
std::vector<Values> OrdinarySeeds(const Harness& harness, const std::vector<Reading>& readings) {
  constexpr double kBudget = 1e10;
  double cost = 1;
  for (const auto& model : harness.models) cost = std::max(cost, model->info().cost);
  const size_t most = std::clamp(kBudget / cost, 3.0, 32.0);
  std::map<uint64_t, const Reading*> chosen;
  for (const bool agrees : {true, false}) {
    for (const Reading& reading : readings) {
      if (reading.seed_agrees == agrees) chosen.emplace(reading.shown.seed_hash, &reading);
    }
    if (!chosen.empty()) break;
  }
  std::vector<Values> seeds;
  for (const auto& [hash, reading] : chosen | std::views::take(most))
    seeds.push_back(harness.Read(reading->shown.file).origin.root->values);
  return seeds;
}

Noise NoiseOnSeeds(const std::vector<Reading>& readings) {
  std::map<uint64_t, float> by_seed;
  for (const Reading& reading : readings) {
    if (reading.seed_agrees) by_seed[reading.shown.seed_hash] = reading.seed_gap;
  }
  const auto gaps = by_seed | std::views::values;
  return NoiseOf({gaps.begin(), gaps.end()});
}

state::Verdicts Assess(const Harness& harness, const ReviewRequest& request, const Review& review,
                       const std::vector<Evidence>& evidence) {
  if (review.cases.empty()) return {};
  std::vector<Path> files;
  state::BucketExamples buckets;
  for (size_t i = 0; i < evidence.size(); ++i) {
    const Confirmed& confirmed = evidence[i].judged.confirmed;
    const bool fails = confirmed.verdict.kind == Verdict::Kind::kError;
    files.push_back(review.cases[i].file);
    buckets.try_emplace(review.cases[i].bucket, files.back().filename(), "",
                        fails ? confirmed.detail : "");
  }
  engine::CallMonitor unmonitored;
  return engine::AssessArtifacts(harness, files, buckets, request.limits, unmonitored);
}

std::vector<size_t> CountMisses(const Review& review) {
  std::vector<size_t> misses(review.models.size());
  for (const Case& one : review.cases) {
    for (size_t model = 0; model < misses.size(); ++model)
      misses[model] += one.replies[model].label != one.true_label.value_or(one.seed_label) ? 1 : 0;
  }
  return misses;
}

}  // namespace

Review MakeReview(const Harness& harness, const ReviewRequest& request) {
  Review review{.artifact_prefix = request.artifact_prefix, .space = harness.space};
  for (const auto& model : harness.models)
    review.models.push_back(state::WithRelativePaths(model->info().name));
  review.class_names = harness.class_names;
  review.has_classes = harness.has_classes();
  review.has_positions = harness.oracle_spec.positions.kind != Positions::Kind::kNone;
  if (review.has_positions && harness.oracle_spec.name == "boxes")
    review.class_names = harness.oracle_spec.names;
  review.classes = harness.classes();
  review.oracle = state::Provenance(harness)["oracle"];
  review.open = [&harness](const Case& one) { return harness.Read(one.file); };

  std::vector<Reading> readings(request.artifacts.size());
  std::atomic<size_t> done = 0;
  const size_t total = (request.with_causes ? 2 : 1) * readings.size();
  tbb::parallel_for(size_t{0}, readings.size(), [&](size_t i) {
    readings[i] = Read(harness, request, request.artifacts[i]);
    request.messages.progress("Looking into the findings", ++done, total);
  });
  std::erase_if(readings, [&](const Reading& reading) {
    if (!reading.error.empty()) review.notes.push_back(reading.error + " It is left out.");
    return !reading.error.empty();
  });
  review.noise = request.noise ? *request.noise : NoiseOnSeeds(readings);
  review.gone = std::erase_if(readings, [](const Reading& reading) {
    return !reading.evidence.judged.confirmed.verdict.is_finding();
  });
  std::vector<Evidence> evidence;
  for (const Reading& reading : readings) {
    review.cases.push_back(reading.shown);
    evidence.push_back(reading.evidence);
  }
  if (!request.with_causes) return review;

  review.verdicts =
      request.verdicts.empty() ? Assess(harness, request, review, evidence) : request.verdicts;
  const Blamer blamer(harness, OrdinarySeeds(harness, readings), CountMisses(review),
                      review.verdicts);
  tbb::parallel_for(size_t{0}, evidence.size(), [&](size_t i) {
    evidence[i].blame = blamer.Find(review.open(review.cases[i]), evidence[i].judged);
    request.messages.progress("Looking into the findings", ++done, total);
  });
  request.messages.progress("Finding the causes", 0, 1);
  FindCauses(harness, evidence, review);
  return review;
}

}  // namespace dxp::analysis
