
#include "fuzzer/analysis/rechecker.h"

#include "fuzzer/state/provenance.h"
#include "harnesses/finding.h"

namespace dxp::analysis {
namespace {

using State = Rechecked::State;

// The entry of `models` with the same file, by preference the one in the same place.
const Json* WithSameFile(const Json& model, size_t place, const Json& models) {
  const auto same = [&](const Json& other) { return other.at("hash") == model.at("hash"); };
  if (place < models.size() && same(models[place])) return &models[place];
  const auto found = std::ranges::find_if(models, same);
  return found == models.end() ? nullptr : &*found;
}

// Another file may need other preprocessing. The wrong one shows as flat or different answers.
std::vector<std::string> ChangesForOtherFile(Json was, const Json& is, bool suspect) {
  const Json& steps = is["preprocessing"];
  if (!suspect || was.at("preprocessing").at("type") != steps["type"]) return {};
  for (const char* key : {"output", "probabilities"}) was[key] = is[key];
  for (const char* key : {"rounded", "quantization", "fixed_inputs", "channels_first", "shape"})
    was["preprocessing"][key] = steps[key];
  return state::SettingChanges(was, is);
}

// What, other than a better model, may have ended a finding.
std::string Doubt(const Json& then, const Json& now, const Finding& finding) {
  const Verdict& verdict = finding.confirmed.verdict;
  if (const Json& oracle = then.at("oracle"); oracle != now["oracle"])
    return fmt::format("the oracle changed from {} to {}", ToLine(oracle), ToLine(now["oracle"]));
  if (const Json& least = then.at("min_margin");
      least.is_number() && least != now["min_margin"] && verdict.margin >= least.get<float>()) {
    return fmt::format("the least margin changed from {} to {} (-gate_margin lets small ones pass)",
                       ToLine(least), ToLine(now["min_margin"]));
  }
  const Json& models = then.at("models");
  if (models.size() > now["models"].size())
    return "a model of " + state::ModelNames(then) + " is missing";
  const bool suspect =
      verdict.kind == Verdict::Kind::kTie || then.at("seed_label") != finding.seed.label;
  for (size_t i = 0; i < models.size(); ++i) {
    const Json* same = WithSameFile(models[i], i, now["models"]);
    const std::vector<std::string> changes =
        same != nullptr ? state::SettingChanges(models[i], *same)
                        : ChangesForOtherFile(models[i], now["models"][i], suspect);
    if (!changes.empty()) return changes[0];
  }
  return "";
}

void Fill(const Finding& finding, const Harness& harness, Rechecked& one) {
  const bool holds = finding.holds();
  one.state = holds ? State::kHolds : State::kFixed;
  one.bucket = holds ? finding.Bucket() : "";
  one.margin = finding.confirmed.verdict.margin;
  one.answers = Describe(finding.confirmed, harness);
}

}  // namespace

Rechecker::Rechecker(const config::HarnessConfig& config, const Harness& harness)
    : config_(config), harness_(harness), provenance_(state::Provenance(harness)) {}

// Today's models with what the user cannot have changed: the rounding, and the kind of output that
// was inferred. Null if that is today's setting.
const Rechecker::Setting* Rechecker::AsRecorded(const Json& then, const Input& input,
                                                const Path& file) {
  const bool unrounded = state::IsUnrounded(then.at("models").at(0));
  std::map<size_t, bool> probabilities;
  for (size_t i = 0; i < harness_.models.size(); ++i) {
    const Json& is = provenance_["models"][i];
    const Json* was = WithSameFile(is, i, then.at("models"));
    if (was != nullptr && harness_.consumers[i].spec.output_kind == OutputKind::kAuto &&
        was->at("probabilities") != is["probabilities"])
      probabilities[i] = was->at("probabilities");
  }
  if (!unrounded && probabilities.empty()) return nullptr;

  const std::scoped_lock lock(mutex_);
  const std::string key = fmt::format("{} {}", unrounded, probabilities);
  if (const auto known = settings_.find(key); known != settings_.end()) return &known->second;
  HarnessSpec spec = config::SpecOf(config_);
  for (ModelSpec& model : spec.models) model.preprocessing.unrounded = unrounded;
  for (const auto& [model, yes] : probabilities)
    spec.models[model].output_kind = yes ? OutputKind::kProbabilities : OutputKind::kLogits;
  const auto choose = [&](const std::vector<Sample>&, uint64_t) {
    return Probes{std::vector(3, input.values), /*noise=*/false, /*checks=*/false};
  };
  Harness harness = LoadHarness(spec, {.paths = {file}}, {"cpu", {}, {.choose = choose}}).harness;
  Json provenance = state::Provenance(harness);
  return &(settings_[key] = {std::move(harness), std::move(provenance)});
}

void Rechecker::Judge(const Input& input, const Json& then, Rechecked& one) try {
  // A layer's fault does not stand in for a disagreement that is gone; the verdict reports it.
  const bool of_layer = then.is_null() || then.value("kind", "") == "layer";
  Finding finding = of_layer ? ConfirmStored(harness_, input) : ConfirmFinding(harness_, input);
  Fill(finding, harness_, one);
  if (one.state == State::kHolds || then.is_null()) return;

  const Setting* recorded = AsRecorded(then, input, one.file);
  if (recorded != nullptr) finding = ConfirmFinding(recorded->harness, input);
  const Json& now = recorded != nullptr ? recorded->provenance : provenance_;
  const bool unrounded = state::IsUnrounded(then.at("models").at(0));
  if (recorded != nullptr && finding.holds()) {
    if (!unrounded) return Fill(finding, recorded->harness, one);
    one.state = State::kEnded;
  } else if (one.doubt = Doubt(then, now, finding); !one.doubt.empty()) {
    one.state = State::kNotJudged;
  } else if (unrounded && state::Changes(then, now).empty()) {
    one.state = State::kEnded;  // Nothing but dxp-fuzz itself has changed.
  }
} catch (const Json::exception&) {
  throw InputError("the log's line for {} lacks its settings. Mend the line, or remove it.",
                   one.file.string());
}

}  // namespace dxp::analysis
