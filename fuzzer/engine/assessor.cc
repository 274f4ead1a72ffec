#include "fuzzer/engine/assessor.h"

#include "corpus/base/text.h"
#include "harnesses/oracles/noise.h"

namespace dxp::engine {
namespace {

using Kind = state::VerdictCause::Kind;

std::vector<std::span<const float>> ValuesOf(const std::vector<InputPtr>& inputs) {
  std::vector<std::span<const float>> values;
  values.reserve(inputs.size());
  for (const InputPtr& input : inputs) values.emplace_back(input->values);
  return values;
}

ModelCall Watched(CallMonitor& monitor, const std::vector<InputPtr>& inputs) {
  return ModelCall(monitor, [&inputs] {
    std::vector<Input> copies;
    copies.reserve(inputs.size());
    for (const InputPtr& input : inputs) copies.push_back(*input);
    return copies;
  });
}

// Some of the harness's models, for seeds of another shape. Throws an InputError if one fails.
Harness LoadForSize(const Harness& harness, const std::vector<size_t>& models,
                    const std::vector<Sample>& seeds) {
  HarnessSpec spec = harness.spec;
  spec.models.clear();
  for (const size_t model : models) spec.models.push_back(harness.spec.models[model]);
  LoadOptions options{.device = harness.device, .seeds = LoadedSeeds{harness.space, seeds}};
  options.seeds->space.shape = seeds[0].shape;
  options.probing.choose = [&](const std::vector<Sample>&, uint64_t) {
    return Probes{{seeds[0].values}, /*noise=*/false, /*checks=*/false};
  };
  return LoadHarness(spec, {}, options).harness;
}

// Whether two rows of scores are further apart than the smaller is large. Log-probabilities are
// class scores for certain, and any shift of them means the same.
bool IsFarOff(const Values& first, const Values& second) {
  const auto is_normalised = [](const Values& scores) {
    double sum = 0;
    for (const float score : scores) sum += std::exp(score);
    return std::abs(sum - 1) < 1e-2;
  };
  std::array<double, 2> sizes{};
  double gap = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    sizes[0] += first[i] * first[i];
    sizes[1] += second[i] * second[i];
    gap += std::pow(first[i] - second[i], 2);
  }
  return gap > std::ranges::min(sizes) && !is_normalised(first) && !is_normalised(second);
}

// A twin whose scores have gone flat ties with everything, and so is never a finding.
bool GivesUpClearAnswer(const Harness& harness, std::span<const float> reference,
                        std::span<const float> twin) {
  constexpr double kClear = 10;  // In least margins.
  const int wanted = LabelOf(reference);
  const int own = LabelOf(twin);
  return harness.oracle_spec.name == "top1" && wanted != kNoLabel && own != kNoLabel &&
         own != wanted &&
         reference[wanted] - reference[own] >= kClear * harness.oracle_spec.min_margin;
}

// Several numbers are taken as class scores where nothing says otherwise. If they are quantities,
// the same largest one is no agreement.
bool HidesBehindLabels(const Harness& harness, size_t model, TwinCheck::Inputs seeds) {
  const Model& reference = *harness.models[0];
  const Model& twin = *harness.models[model];
  const auto is_guessed = [&](size_t one) {
    return harness.models[one]->info().outputs == OutputKind::kLogits &&
           harness.spec.models[one].output_kind == OutputKind::kAuto;
  };
  if (twin.info().white_box() && reference.info().white_box()) return false;
  if (!harness.spec.oracle.is_open() || !harness.spec.class_names.empty() || !is_guessed(0) ||
      !is_guessed(model))
    return false;
  return std::ranges::all_of(seeds, [&](std::span<const float> seed) {
    return IsFarOff(reference.Confirm(seed).scores, twin.Confirm(seed).scores);
  });
}

}  // namespace

void Assessor::Begin(const std::vector<InputPtr>& seeds) {
  if (harness_.models.size() < 2 || seeds.empty()) return;
  const ModelCall call = Watched(monitor_, seeds);
  const auto values = ValuesOf(seeds);
  first_seed_ = seeds[0];
  for (const auto& model : harness_.models)
    first_scores_.push_back(model->Confirm(values[0]).scores);

  runtimes_.emplace_back(*harness_.models[0], nullptr, values);
  for (size_t model = 1; model < harness_.models.size(); ++model) {
    const TwinCheck& check = harness_.Twin(model);
    TwinEvidence& twin = twins_.emplace_back(TwinEvidence{model, check.obstacle()});
    const bool comparable = twin.obstacle.empty();
    twin.far_off = HidesBehindLabels(harness_, model, values);
    checks_.push_back(comparable ? &check : nullptr);
    runtimes_.emplace_back(*harness_.models[model], comparable ? harness_.models[0].get() : nullptr,
                           values);
    for (const size_t checkpoint : comparable ? check.FailedProbes() : std::vector<size_t>())
      twin.layer_causes[checkpoint] = {check.Explain(checkpoint, values[0]), Kind::kLayer,
                                       NameOf(model)};
    // A model whose inputs depend on each other by design is no worse in its twin.
    const std::optional<Fault> mixing = runtimes_[model].CheckBatch(values);
    if (mixing && !runtimes_[0].CheckBatch(values))
      twin.other_causes.push_back({*mixing, Kind::kShape, NameOf(model)});
  }
  for (size_t model = runtimes_.size(); model-- > 0;) {
    if (const auto& doubt = runtimes_[model].on_seeds()) AddDoubt(model, *doubt, "");
  }
}

void Assessor::AddDoubt(size_t model, const verdict::RuntimeDoubt& doubt,
                        const std::string& artifact) {
  doubted_.insert(model);
  for (TwinEvidence& twin : twins_) {
    if (model != 0 && model != twin.model) continue;
    if (doubt.fault) {
      twin.other_causes.push_back({*doubt.fault, Kind::kRuntime, NameOf(model), artifact});
    } else if (twin.obstacle.empty() &&
               (twin.layer_causes.empty() || runtimes_[model].on_seeds())) {
      twin.obstacle = fmt::format("{} and our graph of {} differ",
                                  harness_.models[model]->info().runtime, NameOf(model));
    }
  }
}

bool Assessor::has_twins() const {
  return std::ranges::any_of(twins_,
                             [](const TwinEvidence& twin) { return twin.obstacle.empty(); });
}

Inspection Assessor::Inspect(std::vector<InputPtr> inputs, Depth depth) const {
  Inspection inspection{std::move(inputs), std::vector<Inspection::OfTwin>(checks_.size())};
  if (inspection.inputs.empty()) return inspection;
  const ModelCall call = Watched(monitor_, inspection.inputs);
  const auto values = ValuesOf(inspection.inputs);
  std::set<size_t> models;
  for (size_t twin = 0; twin < checks_.size(); ++twin) {
    if (checks_[twin] == nullptr) continue;
    models.insert({0, twin + 1});
    try {
      inspection.twins[twin].readings = checks_[twin]->Check(values, depth.measure);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      inspection.twins[twin].failure = FirstLine(error.what());
    }
  }
  for (const size_t model : depth.runtimes ? models : std::set<size_t>()) {
    const std::vector<size_t> rows = runtimes_[model].FindStrays(values);
    if (!rows.empty()) inspection.strays[model] = inspection.inputs[rows[0]];
  }
  return inspection;
}

void Assessor::Take(const Inspection& inspection, const Save& save) {
  for (TwinEvidence& twin : twins_) {
    if (twin.obstacle.empty() && !inspection.inputs.empty()) TakeLayers(inspection, twin, save);
  }
  for (const auto& [model, input] : inspection.strays) {
    if (doubted_.contains(model)) continue;
    const ModelCall call(monitor_, [&] { return std::vector{*input}; });
    AddDoubt(model, runtimes_[model].Narrow(input->values), save ? save(*input) : "");
  }
}

void Assessor::TakeLayers(const Inspection& inspection, TwinEvidence& twin, const Save& save) {
  const auto& [readings, failure] = inspection.twins[twin.model - 1];
  if (!failure.empty()) {
    unchecked_.insert(fmt::format("The layers of {} could not be checked on some inputs: {}.",
                                  NameOf(twin.model), failure));
    return;
  }
  twin.readings.Add(readings);
  twin.inputs_checked += readings.failed.size();
  for (size_t row = 0; row < readings.failed.size(); ++row) {
    const Input& input = *inspection.inputs[row];
    for (const size_t checkpoint : readings.failed[row]) {
      if (!twin.layer_causes.contains(checkpoint)) {
        // Like any finding, it must hold alone.
        const TwinCheck& check = harness_.Twin(twin.model);
        const std::span<const float> values = input.values;
        if (std::ranges::count(check.Check({&values, 1}, /*measure=*/false).failed[0],
                               checkpoint) == 0)
          continue;
        const Fault fault = check.Explain(checkpoint, values);
        if (fault.deliberate) {
          twin.obstacle = fmt::format(
              "the layer {} has other weights, as after training or pruning", fault.layer);
          return;
        }
        twin.layer_causes[checkpoint] = {fault, Kind::kNode, NameOf(twin.model)};
      }
      std::string& artifact = twin.layer_causes[checkpoint].artifact;
      if (artifact.empty() && save) artifact = save(input);
    }
  }
}

void Assessor::CountSeed(const Matrix& scores, const Confirmed* confirmed,
                         std::optional<int> true_label) {
  const Matrix& known = confirmed != nullptr ? confirmed->scores : scores;
  for (TwinEvidence& twin : twins_) {
    state::ModelVerdict& counts = twin.counts;
    ++counts.seeds;
    if (confirmed != nullptr && harness_.compares_models()) {
      const bool elsewhere =
          confirmed->other && std::ranges::count(confirmed->other->models, twin.model) > 0;
      counts.changed +=
          elsewhere || GivesUpClearAnswer(harness_, known[0], known[twin.model]) ||
                  harness_.oracle->JudgeSeed(Stacked(known[0], known[twin.model])).is_finding()
              ? 1
              : 0;
    }
    if (!true_label) continue;
    ++counts.labelled;
    counts.right += LabelOf(known[twin.model]) == true_label ? 1 : 0;
    counts.reference_right += LabelOf(known[0]) == true_label ? 1 : 0;
  }
}

void Assessor::TryOtherSizes(const std::function<bool()>& has_time) {
  for (const auto& [shape, seeds] : harness_.other_sizes.seeds) {
    if (!has_time()) {
      unchecked_.insert("There was no time to try the other sizes that the seeds have.");
      return;
    }
    for (TwinEvidence& twin : twins_) TrySize(shape, seeds, twin);
  }
}

void Assessor::TrySize(const Shape& shape, const std::vector<Sample>& seeds, TwinEvidence& twin) {
  const ModelCall call(monitor_);
  const std::string on = fmt::format("On seeds of {}, such as {}",
                                     Describe(harness_.space.kind, shape), seeds[0].name);
  std::optional<Harness> resized;
  try {
    resized = LoadForSize(harness_, {0, twin.model}, seeds);
  } catch (const InputError& error) {
    try {
      const Harness alone = LoadForSize(harness_, {0}, seeds);
      Fault fault =
          verdict::LocateFixedSize(*harness_.models[0], *harness_.models[twin.model],
                                   first_seed_->values, *alone.models[0], seeds[0].values);
      fault.words =
          fmt::format("{}, only the reference works.{} {}", on, fault.words, error.what());
      twin.other_causes.push_back({fault, Kind::kShape, NameOf(twin.model)});
    } catch (const InputError&) {
      unchecked_.insert(fmt::format("{}, the reference fails.", on));
    }
    return;
  }
  CallMonitor unmonitored;  // The campaign cannot save inputs of this size.
  Assessor assessor(*resized, config_, unmonitored);
  std::vector<InputPtr> inputs;
  inputs.reserve(seeds.size());
  for (const Sample& seed : seeds)
    inputs.push_back(std::make_shared<Input>(Untouched(MakeRoot(seed.values, seed.name))));
  assessor.Begin({inputs[0]});
  assessor.Take(assessor.Inspect(inputs, {.runtimes = true}));
  state::BucketExamples buckets;
  for (const InputPtr& input : inputs) {
    const Finding finding = ConfirmSeed(*resized, input->origin.root);
    if (finding.holds()) buckets[finding.Bucket()] = {};
    // Images are counted as they were scaled, and the tensors here were left out.
    if (harness_.space.kind != InputKind::kTensor) continue;
    ++twin.counts.seeds;
    twin.counts.changed += finding.holds() ? 1 : 0;
  }
  const state::ModelVerdict verdict = assessor.Verdicts({buckets})[0];
  if (verdict.word == state::VerdictWord::kDifferent) {
    twin.differs_at_other_size = true;
    if (twin.obstacle.empty() && twin.layer_causes.empty())
      twin.obstacle = fmt::format("their layers do not match on seeds of {}",
                                  Describe(harness_.space.kind, shape));
  }
  if (verdict.word != state::VerdictWord::kFaulty) return;
  for (state::VerdictCause cause : verdict.causes) {
    cause.kind = Kind::kShape;
    cause.words = fmt::format("{}, it goes wrong. {}", on, cause.words);
    twin.other_causes.push_back(std::move(cause));
  }
}

void Assessor::CheckState() {
  if (!first_seed_) return;
  const ModelCall call(monitor_, [&] { return std::vector{*first_seed_}; });
  for (size_t model = 0; model < first_scores_.size(); ++model) {
    constexpr float kJitter = 0.02F;
    const Values& first = first_scores_[model];
    const float gap = ScoreGap(
        Stacked(first, harness_.models[model]->Confirm(first_seed_->values).scores), false);
    if (!std::isfinite(gap) ||
        gap <= kJitter * std::max({1.0F, std::ranges::max(first), -std::ranges::min(first)}))
      continue;
    for (TwinEvidence& twin : twins_) {
      if (model != 0 && model != twin.model) continue;
      twin.other_causes.push_back(
          {{.words = fmt::format(
                "Its runtime keeps state: its scores for {} moved by {:.3g} during the run.",
                first_seed_->origin.root->name, gap)},
           Kind::kFailure,
           NameOf(model)});
    }
  }
}

state::Verdicts Assessor::Verdicts(const CampaignFacts& facts) const {
  state::Verdicts verdicts;
  for (size_t model = 1; model < harness_.models.size(); ++model) {
    if (!twins_.empty()) {
      verdicts.push_back(DecideVerdict(harness_, twins_[model - 1], facts, config_));
      continue;
    }
    CampaignFacts few = facts;
    few.cut_short = "no seed could be run";
    verdicts.push_back(DecideVerdict(harness_, {model, few.cut_short}, few, config_));
  }
  return verdicts;
}

state::Verdicts AssessArtifacts(const Harness& harness, const std::vector<Path>& files,
                                const state::BucketExamples& buckets,
                                const config::VerdictConfig& config, CallMonitor& monitor) {
  constexpr size_t kMostSeeds = 64;
  constexpr size_t kFirstSeeds = 4;
  constexpr size_t kAtOnce = 4;
  const auto read = [&](const Path& file) -> InputPtr {
    try {
      return std::make_shared<Input>(harness.Read(file));
    } catch (const InputError&) {
      return nullptr;
    }
  };
  std::map<uint64_t, InputPtr> roots;
  for (const Path& file : files) {
    if (roots.size() == kMostSeeds) break;
    if (const InputPtr input = read(file))
      roots[input->origin.root->hash] = std::make_shared<Input>(Untouched(input->origin.root));
  }
  const auto seeds = roots | std::views::values;
  std::vector<InputPtr> first;
  std::ranges::copy(seeds | std::views::take(kFirstSeeds), std::back_inserter(first));
  Assessor assessor(harness, config, monitor);
  assessor.Begin(first);
  for (const InputPtr& seed : seeds) assessor.Take(assessor.Inspect({seed}, {.measure = true}));
  for (size_t next = 0; next < files.size() && assessor.has_twins(); next += kAtOnce) {
    std::vector<InputPtr> inputs;
    std::map<const Input*, std::string> names;
    for (const Path& file : files | std::views::drop(next) | std::views::take(kAtOnce)) {
      if (const InputPtr input = read(file))
        names[inputs.emplace_back(input).get()] = file.filename();
    }
    assessor.Take(assessor.Inspect(inputs, {.runtimes = true}),
                  [&](const Input& input) { return names.at(&input); });
  }
  return assessor.Verdicts({buckets, files.size()});
}

}  // namespace dxp::engine
