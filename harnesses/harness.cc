#include "harnesses/harness.h"

#include <algorithm>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "harnesses/checks.h"
#include "harnesses/constraints.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/finding.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/verdict/check_twin.h"
#include "harnesses/quantized_input.h"

namespace dxp::inline harnesses {
namespace {

// A few seeds from all over the set, since neighbours are often alike.
std::vector<Values> UsualProbes(const std::vector<Sample>& samples) {
  const size_t count = std::min<size_t>(3, samples.size());
  std::vector<Values> probes;
  for (size_t i = 0; i < count; ++i) {
    const Sample& sample = samples[i * samples.size() / count];
    probes.push_back(sample.origin ? sample.origin->root->values : sample.values);
  }
  return probes;
}

void CheckClasses(const Harness& harness) {
  const ModelInfo& first = harness.models[0]->info();
  for (const auto& model : harness.models) {
    const Positions& positions = model->info().positions();
    const bool detects =
        first.outputs == OutputKind::kRaw && positions.kind == Positions::Kind::kBoxes;
    if (model->info().classes == first.classes || detects) continue;
    throw InputError(
        "the {} counts differ: {} gives {} scores, but {} gives {}. Compare models for one job, "
        "or set `output` in a harness file.",
        harness.has_classes() ? "class" : "output", first.source, first.classes,
        model->info().source, model->info().classes);
  }
  if (!harness.class_names.empty() && std::ssize(harness.class_names) != first.classes &&
      harness.oracle_spec.positions.kind == Positions::Kind::kNone) {
    throw InputError("the harness names {} classes, but {} gives {} scores.",
                     harness.class_names.size(), first.source, first.classes);
  }
}

// A reference that keeps state gives nothing to compare with, so the checks refuse it.
void WatchPrograms(Harness& harness, const Probes& probes, const ProbeRunner& run) {
  for (const auto& model : harness.models | std::views::drop(1)) {
    try {
      run([&] { model->WatchState(probes.seeds[0]); });
    } catch (const std::exception& error) {
      throw InputError("{} fails on a seed that it answered before: {}", model->info().source,
                       FirstLine(error.what()));
    }
  }
}

// Whether the user's settings say that the main output holds class scores.
bool ClaimsClasses(const HarnessSpec& spec) {
  return !spec.oracle.is_open() || std::ranges::any_of(spec.models, [](const ModelSpec& model) {
    return model.output_kind != OutputKind::kAuto;
  });
}

// Binds a model so that its main output is the counterpart of the reference's.
ModelFile::Pending BindLike(const ModelInfo& reference, ModelFile file, BindOptions options) {
  ModelSpec spec = file.spec();
  options.class_scores = reference.outputs != OutputKind::kRaw;
  options.reference = &reference;
  ModelFile::Pending model = std::move(file).Begin(options);
  const ModelInfo& info = model.model->info();
  const std::optional<size_t> partner =
      PairOutputs(reference.all_outputs, info.all_outputs)[reference.main_output];
  if (!spec.output.empty() || !info.box_outputs.empty() || !partner || partner == info.main_output)
    return model;
  const OutputInfo& output = info.all_outputs[*partner];
  const OutputInfo& wanted = reference.all_outputs[reference.main_output];
  // Order tells nothing between lists of different lengths.
  if (output.name != wanted.name && info.all_outputs.size() != reference.all_outputs.size() &&
      Volume(info.all_outputs[info.main_output].shape) == Volume(wanted.shape)) {
    return model;
  }
  spec.output = output.name;
  model = {};
  return ModelFile(spec).Begin(options);
}

// Hugging Face keeps them in the config, as {"0": "NEGATIVE", "1": "POSITIVE"}.
std::vector<std::string> LabelsBeside(const ModelSpec& model) try {
  const Json labels = ConfigBeside(model, "config.json").value("id2label", Json::object());
  std::vector<std::string> names;
  while (labels.is_object() && labels.value(std::to_string(names.size()), Json()).is_string())
    names.push_back(labels[std::to_string(names.size())]);
  return names;
} catch (const InputError&) {
  return {};  // Many programs have a file of that name.
}

// Gives outputs without classes the oracle of their positions, or else one for numbers.
void ChooseOracle(Harness& harness, float noise, const std::vector<std::string>& vocabulary) {
  const ModelInfo& first = harness.models[0]->info();
  OracleSpec& spec = harness.oracle_spec;
  const std::string own(first.positions().oracle());
  if (harness.has_classes()) {
    spec.name = own.empty() ? "relative" : own;
    spec.noise = noise;
  }
  const bool needs_positions =
      spec.name == "boxes" || spec.name == "mask" || spec.name == "tokens" || spec.name == "ctc";
  if (spec.name == own) spec.positions = first.positions();
  for (const auto& model : harness.models) {
    const ModelInfo& info = model->info();
    if (spec.name == "boxes" ? !info.box_outputs.empty() : !needs_positions || spec.name == own)
      continue;
    throw InputError(
        "the oracle {} cannot read the output {} of {}. -inspect=1 shows what it holds.", spec.name,
        Describe(info.all_outputs[info.main_output]), info.source);
  }
  for (const auto& model : harness.models) {
    spec.positions.listed |= model->info().positions().listed;
    spec.positions.least_score =
        std::max(spec.positions.least_score, first.positions().least_score);
  }
  if (needs_positions) {
    const auto spare = spec.positions.width - std::ssize(vocabulary);
    const bool spells =
        !vocabulary.empty() && std::abs(spare) <= std::max<int64_t>(2, spec.positions.width / 40);
    spec.names = !harness.class_names.empty() ? harness.class_names
                 : spells                     ? vocabulary
                                              : LabelsBeside(harness.spec.models[0]);
  }
  harness.oracle = MakeOracle(spec);
}

// Refuses class scores that are none, and chooses the oracle for other outputs.
void SettleOutputs(const HarnessSpec& spec, Harness& harness,
                   const std::vector<std::string>& vocabulary, const Messages& messages) {
  const bool raw = harness.models[0]->info().outputs == OutputKind::kRaw;
  std::vector<ModelInfo> infos;
  float noise = 0;
  for (size_t i = 0; i < harness.models.size(); ++i) {
    const ModelInfo& info = infos.emplace_back(harness.models[i]->info());
    const OutputInfo& main = info.all_outputs[info.main_output];
    noise = std::max(noise, main.noise);
    if (raw || spec.models[i].output_kind != OutputKind::kAuto) continue;
    if (main.is_map()) {
      throw InputError(
          "the output {} of {} is no list of class scores. Compare it as numbers with "
          "-oracle=relative, or name another as `output` in a harness file.",
          Describe(main), info.source);
    }
    if (Volume(main.shape) == 1) {
      messages.info(
          fmt::format("the one output of {} is read as the {} of the second of two "
                      "classes. If it is a quantity, use -oracle=regression.",
                      info.name, main.probabilities ? "probability" : "logit"));
    }
  }
  if (raw) ChooseOracle(harness, noise, vocabulary);
  CheckClasses(harness);
  if (!raw && harness.class_names.empty()) {
    std::vector<std::string> names = infos[0].class_names;
    const InputKind kind = harness.space.kind;
    if (kind == InputKind::kText || kind == InputKind::kSound) names = LabelsBeside(spec.models[0]);
    if (std::ssize(names) == harness.classes()) harness.class_names = std::move(names);
  }
  if (!raw && !spec.usual_class_names.empty()) {
    std::vector<std::string> names = spec.usual_class_names;
    // Models from TensorFlow have one more class, in front.
    if (harness.classes() == std::ssize(names) + 1) names.insert(names.begin(), "background");
    if (harness.classes() == std::ssize(names)) harness.class_names = std::move(names);
  }

  const auto names_output = [](const ModelSpec& model) { return !model.output.empty(); };
  harness.other_outputs = OtherOutputs(
      std::move(infos), {.oracle = spec.oracle,
                         .compares = harness.compares_models(),
                         .main_only = std::ranges::any_of(spec.models, names_output),
                         .classes_known = ClaimsClasses(spec) || !spec.class_names.empty()});
  if (spec.oracle.tolerance && spec.oracle.is_open() && !raw && !harness.other_outputs.compares()) {
    throw InputError(
        "the oracle top1 compares labels, and has no tolerance. Use -min_margin, or "
        "-oracle=regression.");
  }
}

}  // namespace

std::string Harness::NameOf(int label) const {
  if (label == kNoLabel) return "nan";
  if (class_names.empty()) return std::to_string(label);
  return fmt::format("{} ({})", label, class_names[label]);
}

const TwinCheck& Harness::Twin(size_t model) const {
  const std::scoped_lock lock(twins->mutex);
  std::unique_ptr<TwinCheck>& check = twins->checks[model];
  if (check) return *check;
  auto partners = PairOutputs(models[0]->info().all_outputs, models[model]->info().all_outputs);
  // An `output` that the user names is the only one to compare.
  if (std::ranges::any_of(spec.models, [](const ModelSpec& one) { return !one.output.empty(); }))
    std::ranges::fill(partners, std::nullopt);
  check =
      verdict::MakeTwinCheck(*models[0], *models[model], partners, twins->seeds, twins->messages);
  return *check;
}

std::optional<LayerFault> Harness::FindLayerFault(std::span<const float> input) const {
  for (size_t model = 1; model < models.size(); ++model) {
    const TwinCheck& check = Twin(model);
    if (!check.obstacle().empty()) continue;
    try {
      const std::vector<size_t> failed = check.Check({&input, 1}, /*measure=*/false).failed[0];
      if (failed.empty()) continue;
      const Fault fault = check.Explain(failed[0], input);
      if (!fault.deliberate) return LayerFault{fault, model};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception&) {
      continue;  // Our graph fails on this input, which a campaign's summary says.
    }
  }
  return std::nullopt;
}

bool Harness::compares_models() const {
  const std::string& name = oracle_spec.name;
  return name != "nan" && name != "label" && name != "fairness";
}

std::vector<std::string> Harness::Answers(const Confirmed& confirmed) const {
  std::vector<std::string> answers;
  if (AllFinite(confirmed.scores)) answers = oracle->Answers(confirmed.scores);
  for (size_t model = answers.size(); model < models.size(); ++model) {
    answers.push_back(has_classes() ? NameOf(confirmed.verdict.labels[model])
                      : oracle_spec.positions.kind != Positions::Kind::kNone
                          ? "finite values"
                          : Outputs(confirmed.scores[model]));
  }
  return answers;
}

Matrix Harness::ScoresOf(const std::vector<Confirmation>& answers) const {
  Matrix scores;
  for (const Confirmation& answer : answers) scores.Append(answer.scores);
  const bool lists = oracle_spec.positions.kind == Positions::Kind::kBoxes;
  for (size_t model = 1; model < answers.size() && !lists && answers[0].error.empty(); ++model) {
    if (answers[model].scores.size() != answers[0].scores.size())
      std::ranges::fill(scores[model], NAN);
  }
  return scores;
}

Confirmed Harness::Judge(const std::vector<Confirmation>& answers, const Reference* seed) const {
  Confirmed confirmed{.scores = ScoresOf(answers)};
  for (size_t i = 0; i < models.size() && confirmed.detail.empty(); ++i) {
    confirmed.detail = answers[i].error;
    if (confirmed.detail.empty() && LabelOf(answers[i].scores) != kNoLabel &&
        LabelOf(confirmed.scores[i]) == kNoLabel)
      confirmed.detail = "its output has another size than the reference's";
  }
  Verdict& verdict = confirmed.verdict = seed != nullptr ? oracle->Judge(confirmed.scores, *seed)
                                                         : oracle->JudgeSeed(confirmed.scores);
  if (!confirmed.detail.empty()) verdict.kind = Verdict::Kind::kError;
  if (other_outputs.empty() || verdict.kind == Verdict::Kind::kError ||
      verdict.kind == Verdict::Kind::kNan) {
    return confirmed;
  }
  if (std::optional<OutputFault> fault = other_outputs.FindNonFinite(answers)) {
    verdict.kind = Verdict::Kind::kNan;
    for (const size_t model : fault->models) verdict.labels[model] = kNoLabel;
    confirmed.detail = "output " + fault->output;
    confirmed.other = std::move(fault);
  } else if (!verdict.is_finding()) {
    confirmed.other = other_outputs.FindDifference(answers);
    if (confirmed.other) verdict.kind = Verdict::Kind::kDisagreement;
  }
  if (confirmed.other) verdict.margin = confirmed.other->margin;
  return confirmed;
}

Confirmed Harness::Confirm(std::span<const float> input, const Reference* seed) const {
  std::vector<Confirmation> answers;
  answers.reserve(models.size());
  for (const auto& model : models) answers.push_back(model->Confirm(input));
  Confirmed confirmed = Judge(answers, seed);
  const Verdict& verdict = confirmed.verdict;
  if (verdict.kind == Verdict::Kind::kNan && !confirmed.other) {
    const auto failed = std::ranges::find(verdict.labels, kNoLabel) - verdict.labels.begin();
    confirmed.detail = models[failed]->FirstNonFinite(input);
  }
  return confirmed;
}

std::vector<std::string> Harness::Unchecked() const {
  std::vector<std::string> sentences = other_outputs.unchecked();
  if (other_sizes.left_out > 0)
    sentences.push_back(fmt::format("The search left out {} of another shape.",
                                    Count(other_sizes.left_out, "seed")));
  if (unreadable_files > 0)
    sentences.push_back(Count(unreadable_files, "seed file") + " could not be read.");
  for (const auto& model : models) {
    const std::string failure = model->GraphFailure();
    if (failure.empty()) continue;
    sentences.push_back(fmt::format(
        "Our graph of {} failed, so {} had no neurons or gradients: {}.", model->info().name,
        model->info().white_box() ? "some inputs" : "the search", failure));
  }
  return sentences;
}

Input Harness::Read(const Path& file) const {
  const SeedSources source{.paths = {file}};
  const Shape size(space.shape.begin(),
                   space.shape.begin() + (space.kind == InputKind::kImage ? 2 : 0));
  LoadedSeeds read =
      space.codec ? LoadSeeds(source, space, {}) : LoadSeeds(source, consumers, {.size = size}, {});
  if (read.samples.size() > 1)
    throw InputError("{} holds {} inputs, not one.", file.string(), read.samples.size());
  if (read.space.shape != space.shape) {
    throw InputError("{} is {}, but the other inputs are {}.", file.string(),
                     Describe(read.space.kind, read.space.shape),
                     Describe(space.kind, space.shape));
  }
  Sample& sample = read.samples[0];
  if (!sample.origin)
    sample.origin = {sample.root ? sample.root : MakeRoot(sample.values, sample.name)};
  return {std::move(sample.values), *sample.origin};
}

std::unique_ptr<Region> Harness::RegionOf(const Input& input) const {
  const Rule& rule = input.origin.rule;
  const bool is_whole_row =
      of_whole_rows && rule.constraint == "columns" && !rule.bounds.contains("max_columns");
  for (const auto& constraint : constraints) {
    if (constraint->name() != rule.constraint) continue;
    auto region =
        (is_whole_row ? of_whole_rows : constraint)->Open(input.origin.root, rule.parameters);
    if (region && region->Contains(input.values)) return region;
  }
  return nullptr;
}

LoadedHarness LoadHarness(const HarnessSpec& spec, const SeedSources& sources,
                          const LoadOptions& options) {
  const std::string device = ResolveDevice(options.device);
  Harness harness{.oracle = MakeOracle(spec.oracle),
                  .oracle_spec = spec.oracle,
                  .class_names = spec.class_names,
                  .device = device,
                  .spec = spec};

  options.messages.progress("Loading the models", 0, 1);
  std::vector<std::optional<ModelFile>> opened(spec.models.size());
  InParallel(opened.size(), [&](size_t i) {
    ModelSpec model = spec.models[i];
    if (!harness.has_classes()) model.output_kind = OutputKind::kRaw;
    opened[i].emplace(model);
  });
  std::vector<ModelFile> files;
  std::vector<uint64_t> hashes;
  for (std::optional<ModelFile>& one : opened) {
    const ModelFile& file = files.emplace_back(std::move(one).value());
    harness.consumers.push_back({file.spec(), file.port()});
    hashes.push_back(file.hash());
  }
  std::optional<NamedDomain> named =
      LoadNamedDomain(spec, harness.consumers, sources, options.messages);
  for (size_t i = 0; named && i < files.size(); ++i) {
    named->prepare(files[i].preprocessing());
    harness.consumers[i].spec = files[i].spec();
    CheckWidth(harness.consumers[i], named->space, spec.input.features);
  }

  SeedSources counted = sources;
  counted.on_unreadable = [&](size_t files) { harness.unreadable_files = files; };
  LoadedSeeds seeds = options.seeds ? *options.seeds
                      : named ? LoadSeeds(counted, named->space, options.messages)
                              : LoadSeeds(counted, harness.consumers, spec.input, options.messages);
  harness.space = seeds.space;
  harness.other_sizes = std::move(seeds.other_sizes);
  if (named) {
    harness.constraints = std::move(named->constraints);
    harness.of_whole_rows = std::move(named->of_whole_rows);
  }
  if (named && named->constrain)
    std::ranges::move(named->constrain(seeds.samples), std::back_inserter(harness.constraints));

  const Probing& probing = options.probing;
  Probes probes = probing.choose
                      ? probing.choose(seeds.samples, Hash(fmt::to_string(fmt::join(hashes, " "))))
                      : Probes{UsualProbes(seeds.samples)};
  // The checks at load keep every value of a model, and half a second shows as much as a minute.
  for (Values& probe : probes.seeds) {
    const auto spare = std::ssize(probe) - (seeds.space.rate / 2);
    if (seeds.space.kind == InputKind::kSound && seeds.space.varies && spare > 0)
      probe = Values(probe.begin() + (spare / 2), probe.end() - (spare / 2));
  }
  BindOptions bind{seeds.space, probes.seeds, device, false, options.messages};
  bind.run = probing.run;
  if (ClaimsClasses(spec) && harness.has_classes()) bind.class_scores = true;
  bind.has_class_names = !spec.class_names.empty();
  if (!spec.oracle.is_open()) bind.oracle = spec.oracle.name;
  options.messages.progress("Trying the models", 0, 1);
  std::vector<std::function<void()>> last_steps;
  for (ModelFile& file : files) {
    // One file under two sets of options has one graph, so only the runtime shows the difference.
    bind.score_by_runtime = std::ranges::any_of(files, [&](const ModelFile& other) {
      return !other.spec().options.empty() &&
             hashes[&other - files.data()] == hashes[&file - files.data()];
    });
    bind.quantize_input =
        NeedsQuantizing(harness.consumers[&file - files.data()], harness.consumers, harness.space);
    auto [model, finish] = harness.models.empty()
                               ? std::move(file).Begin(bind)
                               : BindLike(harness.models[0]->info(), std::move(file), bind);
    harness.models.push_back(std::move(model));
    last_steps.push_back(std::move(finish));
  }
  InParallel(last_steps.size(), [&](size_t i) { last_steps[i](); });
  SettleOutputs(spec, harness, named ? named->vocabulary : std::vector<std::string>(),
                options.messages);
  if (!named)
    harness.constraints = ChooseConstraints(spec, harness, seeds.samples, probes, options);
  harness.twins->seeds = probes.seeds;
  harness.twins->messages = options.messages;
  if (probes.checks) WatchPrograms(harness, probes, probing.run);
  if (probes.checks) CheckModels(harness, probes, probing.run, options.messages);
  options.messages.progress("Trying the models", 1, 1);
  return {std::move(harness), std::move(seeds.samples)};
}

}  // namespace dxp::inline harnesses
