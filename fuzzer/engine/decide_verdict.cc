#include "fuzzer/engine/decide_verdict.h"

#include "corpus/base/text.h"
#include "harnesses/oracles/noise.h"

namespace dxp::engine {
namespace {

using state::VerdictCause;
using state::VerdictWord;
using Kind = VerdictCause::Kind;

std::vector<state::ModelVerdict::Layer> LayersOf(const TwinCheck& check, const Readings& readings) {
  std::vector<state::ModelVerdict::Layer> layers;
  for (size_t i = 0; i < readings.errors.size(); ++i) {
    const std::string& name = check.checkpoints()[i].layer;
    auto layer = std::ranges::find(layers, name, &state::ModelVerdict::Layer::name);
    if (layer == layers.end()) layer = layers.insert(layer, {name, readings.errors[i]});
    if (readings.errors[i].excess() > layer->error.excess() ||
        (check.checkpoints()[i].weighted && layer->error.error == 0))
      layer->error = readings.errors[i];
    std::vector<double> lost(readings.lost.rows());
    for (size_t row = 0; row < lost.size(); ++row) lost[row] = readings.lost[row][i];
    layer->lost = std::max<float>(layer->lost, Median(lost));
  }
  return layers;
}

class Decision {
 public:
  Decision(const Harness& harness, const TwinEvidence& evidence, const CampaignFacts& facts,
           const config::VerdictConfig& config)
      : harness_(harness),
        evidence_(evidence),
        facts_(facts),
        config_(config),
        reference_(harness.models[0]->info().name),
        verdict_(evidence.counts) {
    verdict_.model = harness.models[evidence.model]->info().name;
    if (evidence.obstacle.empty()) check_ = &harness.Twin(evidence.model);
  }

  state::ModelVerdict Make() && {
    if (check_ != nullptr) {
      verdict_.layers = LayersOf(*check_, evidence_.readings);
      for (const auto& [checkpoint, cause] : evidence_.layer_causes) Add(cause);
    }
    for (const VerdictCause& cause : evidence_.other_causes) Add(cause);
    AddFailures();
    if (!verdict_.causes.empty()) {
      Faulty();
    } else if (check_ == nullptr) {
      ByOutputs(evidence_.obstacle);
    } else if (!Lossy()) {
      const std::string doubt = UnexplainedDifference();
      doubt.empty() ? Healthy() : ByOutputs(doubt);
    }
    if (!verdict_.fails() && !facts_.cut_short.empty())
      Say(VerdictWord::kUnknown, "Too little was checked to say, since {}.", facts_.cut_short);
    return std::move(verdict_);
  }

 private:
  template <typename... Args>
  void Say(VerdictWord word, fmt::format_string<Args...> format, Args&&... args) {
    verdict_.word = word;
    verdict_.sentence = fmt::format(format, std::forward<Args>(args)...);
  }

  void Add(const VerdictCause& cause) {
    const auto same = [&](const VerdictCause& one) {
      return one.model == cause.model && one.layer == cause.layer && one.node == cause.node;
    };
    if (std::ranges::none_of(verdict_.causes, same)) verdict_.causes.push_back(cause);
  }

  // NaN, errors, crashes and state, in this model or in the reference.
  void AddFailures() {
    const bool located = !verdict_.causes.empty();
    for (const auto& [bucket, example] : facts_.buckets) {
      const BucketParts parts(bucket);
      if (parts.labels.size() != harness_.models.size()) continue;
      for (const size_t model : {size_t{0}, evidence_.model}) {
        if (parts.labels[model] != kNoLabel) continue;
        const bool fails = !example.error.empty() || parts.kind == "error" || IsFatalBucket(bucket);
        if (located && !fails) break;
        const std::string node = example.node.empty() && !fails ? parts.rest : example.node;
        Add({{.node = fails ? "" : node,
              .words = fails ? "Its runtime fails: " + example.error : "It gives NaN or Inf."},
             Kind::kFailure,
             harness_.models[model]->info().name,
             example.artifact});
        break;
      }
    }
    if (harness_.models[evidence_.model]->KeepsState()) {
      Add({{.words = "Its runtime keeps state: its answer to a seed changed after other inputs."},
           Kind::kFailure,
           verdict_.model});
    }
    const auto is_fatal = [](const auto& bucket) { return IsFatalBucket(bucket.first); };
    if (facts_.fatal_inputs > 0 && std::ranges::none_of(facts_.buckets, is_fatal)) {
      Add({{.words = fmt::format("A runtime crashes or hangs on {}.",
                                 Count(facts_.fatal_inputs, "input"))},
           Kind::kFailure,
           verdict_.model});
    }
  }

  void Faulty() {
    const VerdictCause& first = verdict_.causes[0];
    const std::string who =
        first.model == verdict_.model ? "It" : "The reference, " + reference_ + ",";
    const ModelInfo& info = harness_.models[0]->info();
    const bool is_output = std::ranges::any_of(info.box_outputs, [&](size_t place) {
      return info.all_outputs[place].name == first.layer;
    });
    const std::string where =
        first.layer.empty() ? "" : (is_output ? " at the output " : " in the layer ") + first.layer;
    if (first.kind == Kind::kRuntime) {
      Say(VerdictWord::kFaulty, "The runtime of {} does not compute what its file says{}.",
          first.model, where);
    } else if (first.kind == Kind::kShape) {
      Say(VerdictWord::kFaulty, "It is right only for one batch size or input size.");
    } else if (first.kind == Kind::kFailure) {
      Say(VerdictWord::kFaulty, "{} fails, gives NaN or keeps state.", who);
    } else {
      Say(VerdictWord::kFaulty,
          "It computes something else than {}{}, and rounding does not explain that.", reference_,
          first.layer == "input" ? " before its first layer" : where);
    }
  }

  bool Lossy() {
    const double limit = config_.max_changed / 100;
    const bool too_many = verdict_.changed > limit * verdict_.seeds;
    const auto [low, high] = verdict_.Agreement();
    verdict_.too_few_seeds =
        check_->rounds() && verdict_.seeds > 0 && low < 1 - limit && high > 1 - limit;
    if (!check_->rounds()) return false;
    for (const Fault& loss : check_->FindLosses(evidence_.readings, too_many))
      Add({loss, Kind::kLoss, verdict_.model});
    if (too_many) {
      Say(VerdictWord::kLossy,
          "Its number format loses too much: {} of {} change their answer, and the limit is {}%.",
          Grouped(verdict_.changed), Count(verdict_.seeds, "untouched seed"), config_.max_changed);
    } else if (!verdict_.causes.empty()) {
      Say(VerdictWord::kLossy, "Its number format loses too much of ordinary values, first in {}.",
          verdict_.causes[0].layer == "input" ? "its input"
                                              : "the layer " + verdict_.causes[0].layer);
    }
    return verdict_.fails();
  }

  // Whether a bucket is, or may be, a difference between this model and the reference.
  bool Concerns(const BucketParts& parts) const {
    if (parts.labels.size() != harness_.models.size() || parts.has_failure() ||
        parts.kind == "layer")
      return false;
    const bool by_labels =
        harness_.oracle_spec.name == "top1" && !parts.rest.starts_with("output=");
    return harness_.compares_models() &&
           (!by_labels || parts.labels[evidence_.model] != parts.labels[0]);
  }

  // Why matching layers do not settle it, or "".
  std::string UnexplainedDifference() const {
    const ModelInfo& info = harness_.models[0]->info();
    for (const auto& [bucket, example] : facts_.buckets) {
      const BucketParts parts(bucket);
      if (!Concerns(parts)) continue;
      if (parts.rest.starts_with("output=")) {
        const std::string name = parts.rest.substr(parts.rest.find('=') + 1);
        const auto output = std::ranges::find(info.all_outputs, name, &OutputInfo::name);
        if (!check_->Covers(output - info.all_outputs.begin()))
          return fmt::format("our graph lacks the output `{}`", name);
      }
      const bool is_ours = harness_.models.size() == 2 ||
                           (parts.rest.empty() && harness_.oracle_spec.name == "top1");
      if (is_ours && !check_->rounds()) return "their layers match, and neither rounds";
    }
    return verdict_.changed > 0 && !check_->rounds() ? "their layers match, and neither rounds"
                                                     : "";
  }

  void ByOutputs(const std::string& reason) {
    const auto concerns = [&](const auto& bucket) { return Concerns(BucketParts(bucket.first)); };
    if (verdict_.changed > 0 || evidence_.differs_at_other_size ||
        std::ranges::any_of(facts_.buckets, concerns)) {
      Say(VerdictWord::kDifferent,
          "It disagrees with {} on some inputs, and no layer is to blame, since {}.", reference_,
          reason);
    } else if (evidence_.far_off) {
      Say(VerdictWord::kDifferent,
          "Its largest output is always that of {}, but its values are off by more than their own "
          "size. If only the label matters, set -oracle=top1.",
          reference_);
    } else {
      Say(VerdictWord::kAgrees,
          "It showed no disagreement with {} in {}, but only their outputs were compared, since "
          "{}.",
          reference_, Count(facts_.runs, "run"), reason);
    }
  }

  void Healthy() {
    if (evidence_.inputs_checked == 0)
      return Say(VerdictWord::kUnknown,
                 "Too little was checked to say, since no input reached its layers.");
    Say(VerdictWord::kHealthy,
        "On {}, every layer computes what that of {} does, within what its number format allows.",
        Count(evidence_.inputs_checked, "input"), reference_);
    verdict_.flips_pass = config_.fail_on == "verdict" && harness_.compares_models();
  }

  const Harness& harness_;
  const TwinEvidence& evidence_;
  const CampaignFacts& facts_;
  const config::VerdictConfig& config_;
  const std::string& reference_;
  const TwinCheck* check_ = nullptr;
  state::ModelVerdict verdict_;
};

}  // namespace

state::ModelVerdict DecideVerdict(const Harness& harness, const TwinEvidence& evidence,
                                  const CampaignFacts& facts, const config::VerdictConfig& config) {
  return Decision(harness, evidence, facts, config).Make();
}

}  // namespace dxp::engine
