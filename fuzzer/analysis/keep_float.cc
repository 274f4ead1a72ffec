
#include "fuzzer/analysis/keep_float.h"

#include <tbb/parallel_for.h>

#include "fuzzer/analysis/scratch_file.h"
#include "harnesses/models/load/mender.h"
#include "harnesses/models/load/model_file.h"
#include "harnesses/oracles/noise.h"

namespace dxp::analysis {
namespace {

struct Outcome {
  size_t site = 0;
  size_t mended = 0;
  double gap = 0;
};

}  // namespace

size_t AffordableSamples(const Harness& harness, const ModelPair& pair) {
  constexpr double kBudget = 5e11;
  constexpr double kCostOfSite = 3e6;  // Of the calls that it takes, whatever its size.
  const double sites = pair.sites().size();
  const double each = (harness.models[pair.suspect()]->info().cost + (kCostOfSite * sites)) * sites;
  return std::clamp(kBudget / each, 4.0, 200.0);
}

FloatPlan PlanFloat(const Harness& harness, const ModelPair& pair,
                    const std::vector<FloatSample>& findings) {
  std::vector<std::pair<std::unique_ptr<Intervention>, const Reference*>> interventions;
  for (const FloatSample& finding : findings) {
    std::unique_ptr<Intervention> intervention = pair.twins().Try(finding.input);
    if (pair.Disagree(intervention->reference_scores(), intervention->Patched(0), finding.seed))
      interventions.emplace_back(std::move(intervention), &finding.seed);
  }
  const auto measure = [&](const std::vector<size_t>& sites) {
    Outcome outcome{sites.back()};
    for (const auto& [intervention, seed] : interventions) {
      const Values scores = intervention->InFloat({sites.begin(), sites.end()});
      outcome.mended += pair.Disagree(intervention->reference_scores(), scores, *seed) ? 0 : 1;
      const float gap =
          ScoreGap(Stacked(intervention->reference_scores(), scores), harness.has_classes());
      outcome.gap += std::min(gap, 1e30F);
    }
    return outcome;
  };
  std::vector<Outcome> candidates;
  for (size_t site = 0; site < pair.sites().size(); ++site) {
    if (pair.sites()[site].weighted && pair.Differs(site)) candidates.push_back({site});
  }
  // After the first round only the most promising are measured again.
  constexpr size_t kRemeasured = 6;
  constexpr size_t kMostKept = 8;
  FloatPlan plan{.tried = interventions.size()};
  const auto enough = [&](size_t mended) { return 5 * mended >= 4 * plan.tried; };
  std::vector<size_t> kept;
  size_t mended = 0;
  while (!enough(mended) && !candidates.empty() && kept.size() < kMostKept) {
    const size_t count =
        kept.empty() ? candidates.size() : std::min(candidates.size(), kRemeasured);
    tbb::parallel_for(size_t{0}, count, [&](size_t i) {
      std::vector<size_t> sites = kept;
      sites.push_back(candidates[i].site);
      candidates[i] = measure(sites);
    });
    std::ranges::stable_sort(std::span(candidates).first(count), [](const auto& a, const auto& b) {
      return a.mended != b.mended ? a.mended > b.mended : a.gap < b.gap;
    });
    mended = candidates[0].mended;
    kept.push_back(candidates[0].site);
    candidates.erase(candidates.begin());
  }
  // Later choices may have made an earlier one needless.
  for (size_t i = kept.size(); i-- > 0 && kept.size() > 1;) {
    std::vector<size_t> fewer = kept;
    fewer.erase(fewer.begin() + i);
    const size_t still = measure(fewer).mended;
    if (enough(still) || still >= mended) kept = std::move(fewer);
  }
  for (auto end = kept.begin(); end != kept.end(); ++end)
    plan.steps.push_back({*end, measure({kept.begin(), end + 1}).mended});
  return plan;
}

std::optional<size_t> CountMendedInRuntime(const Harness& harness, const ModelPair& pair,
                                           const std::vector<std::string>& nodes,
                                           const std::vector<FloatSample>& findings) try {
  const Model& reference = *harness.models[pair.reference()];
  const Model& suspect = *harness.models[pair.suspect()];
  ModelSpec spec = harness.consumers[pair.suspect()].spec;
  Mender mender(harness.consumers[pair.reference()].spec, spec, suspect);
  const ScratchFile file(std::filesystem::temp_directory_path() / "twin.onnx");
  if (!mender.Ask({{"do", "keep_in_float"}, {"nodes", nodes}, {"file", file.path}}).at("changed"))
    return std::nullopt;
  spec.path = file.path;
  spec.output_kind = suspect.info().outputs;
  const std::unique_ptr<Model> edited =
      ModelFile(spec)
          .Begin({.space = harness.space,
                  .probes = harness.twins->seeds,
                  .quantize_input = suspect.info().port.scale.has_value(),
                  .reference = &reference.info()})
          .model;
  return std::ranges::count_if(findings, [&](const FloatSample& finding) {
    return !pair.Disagree(reference.Confirm(finding.input).scores,
                          edited->Confirm(finding.input).scores, finding.seed);
  });
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace dxp::analysis
