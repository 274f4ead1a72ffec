#include "harnesses/harness.h"

#include <algorithm>

#include "corpus/hash.h"
#include "harnesses/checks.h"
#include "harnesses/domains/choice.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/models/device.h"
#include "harnesses/quantized_input.h"

namespace dxp {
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
    if (model->info().classes == first.classes) continue;
    throw InputError(
        "the {} counts differ: {} gives {} scores, but {} gives {}. Compare models for one job, "
        "or set `output` in a harness file.",
        harness.has_classes() ? "class" : "output", first.source, first.classes,
        model->info().source, model->info().classes);
  }
  if (!harness.class_names.empty() && std::ssize(harness.class_names) != first.classes) {
    throw InputError("the harness names {} classes, but {} gives {} scores.",
                     harness.class_names.size(), first.source, first.classes);
  }
}

}  // namespace

std::string Harness::NameOf(int label) const {
  if (label == kNoLabel) return "nan";
  if (class_names.empty()) return std::to_string(label);
  return fmt::format("{} ({})", label, class_names[label]);
}

Confirmed Harness::Confirm(std::span<const float> input, const Reference* seed) const {
  Confirmed confirmed{.scores = Matrix(models.size(), classes())};
  for (size_t i = 0; i < models.size(); ++i) {
    const Confirmation answer = models[i]->Confirm(input);
    std::ranges::copy(answer.scores, confirmed.scores[i].begin());
    if (confirmed.detail.empty()) confirmed.detail = answer.error;
  }
  Verdict& verdict = confirmed.verdict = seed != nullptr ? oracle->Judge(confirmed.scores, *seed)
                                                         : oracle->JudgeSeed(confirmed.scores);
  if (!confirmed.detail.empty()) verdict.kind = Verdict::Kind::kError;
  if (verdict.kind == Verdict::Kind::kNan) {
    const auto failed = std::ranges::find(verdict.labels, kNoLabel) - verdict.labels.begin();
    confirmed.detail = models[failed]->FirstNonFinite(input);
  }
  return confirmed;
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
  for (const auto& constraint : constraints) {
    if (constraint->name() != input.origin.rule.constraint) continue;
    auto region = constraint->Open(input.origin.root, input.origin.rule.parameters);
    if (region && region->Contains(input.values)) return region;
  }
  return nullptr;
}

LoadedHarness LoadHarness(const HarnessSpec& spec, const SeedSources& sources,
                          const LoadOptions& options) {
  const std::string device = ResolveDevice(options.device);
  Harness harness{.oracle = MakeOracle(spec.oracle),
                  .oracle_spec = spec.oracle,
                  .class_names = spec.class_names};
  std::optional<NamedDomain> named = LoadNamedDomain(spec, sources, options.messages);
  std::vector<ModelFile> files;
  std::vector<uint64_t> hashes;
  for (ModelSpec model : spec.models) {
    if (named) named->prepare(model);
    if (!harness.has_classes()) model.output_kind = OutputKind::kRaw;
    const ModelFile& file = files.emplace_back(model);
    harness.consumers.push_back({model, file.port()});
    hashes.push_back(file.hash());
    if (named) CheckWidth(harness.consumers.back(), named->space, spec.input.features);
  }

  LoadedSeeds seeds = named ? LoadSeeds(sources, named->space, options.messages)
                            : LoadSeeds(sources, harness.consumers, spec.input, options.messages);
  harness.space = seeds.space;
  if (named) harness.constraints = std::move(named->constraints);
  if (named && named->constrain) harness.constraints.push_back(named->constrain(seeds.samples));

  const Probing& probing = options.probing;
  const Probes probes =
      probing.choose ? probing.choose(seeds.samples, Hash(fmt::to_string(fmt::join(hashes, " "))))
                     : Probes{UsualProbes(seeds.samples)};
  BindOptions bind{seeds.space, probes.seeds, device, false, options.messages};
  bind.run = probing.run;
  for (ModelFile& file : files) {
    // One file under two sets of options has one graph, so only the runtime shows the difference.
    bind.score_by_runtime = std::ranges::any_of(files, [&](const ModelFile& other) {
      return !other.spec().options.empty() &&
             hashes[&other - files.data()] == hashes[&file - files.data()];
    });
    bind.quantize_input =
        NeedsQuantizing(harness.consumers[&file - files.data()], harness.consumers, harness.space);
    harness.models.push_back(std::move(file).Bind(bind));
  }
  CheckClasses(harness);
  if (!named)
    harness.constraints = ChooseConstraints(spec, harness, seeds.samples, probes, options);
  if (probes.checks) CheckModels(harness, probes, probing.run, options.messages);
  return {std::move(harness), std::move(seeds.samples), device};
}

}  // namespace dxp
