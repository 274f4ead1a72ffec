// The stories of causes in which the small differences of many layers add up.

#include "corpus/base/text.h"
#include "fuzzer/review/in_float.h"
#include "harnesses/oracles/noise.h"
#include "fuzzer/review/teller.h"

namespace dxp {

// Returns the site that helps most.
std::optional<size_t> Teller::KeepInFloat() {
  const Pair& pair = *worst_.pair;
  const size_t count = std::min(cause_.cases.size(), AffordableSightings(harness_, pair));
  std::vector<Sighting> sightings;
  for (size_t i = 0; i < count; ++i) {
    const size_t place = cause_.cases[i * cause_.cases.size() / count];
    sightings.push_back({review_.open(review_.cases[place]).values, evidence_[place].judged.seed});
  }
  const FloatPlan plan = PlanFloat(harness_, pair, sightings);
  if (plan.steps.empty()) return std::nullopt;
  std::vector<std::string> steps;
  for (const auto& [site, mended] : plan.steps) {
    cause_.keep_in_float.push_back(pair.sites()[site].reference_node);
    steps.push_back(fmt::format("{}{} mends {}", steps.empty() ? "" : "adding ",
                                pair.sites()[site].layer, Grouped(mended)));
  }
  Add("Keep in float, as {} names the nodes: {}.", reference_,
      fmt::join(cause_.keep_in_float, ", "));
  Add("Checked on our graphs with {}: {}.", Count(plan.tried, "finding"), fmt::join(steps, ", "));
  return plan.steps[0].site;
}

// Names the layer that opens most of the gap most often.
void Teller::NameBusiestLayer() {
  std::map<std::string, size_t> counts;
  for (const size_t i : cause_.cases) {
    const Blame& blame = evidence_[i].blame;
    if (blame.located) ++counts[blame.pair->sites()[blame.located->site].layer];
  }
  if (counts.empty()) return;
  const auto& [layer, count] =
      *std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  cause_.layer = layer;
  Add("{} opens the largest part of the gap for {}.", layer, Share(count));
}

void Teller::Rounding() {
  cause_.title = model_ + ", rounding";
  std::vector<double> gaps;
  gaps.reserve(cause_.cases.size());
  for (const size_t i : cause_.cases) gaps.push_back(evidence_[i].gap);
  const Noise& noise = review_.noise;
  // A few seeds say little about the widest gap among many.
  constexpr size_t kEnoughSeeds = 20;
  cause_.within_noise = noise.seeds < kEnoughSeeds || Median(gaps) <= kNoiseBand * noise.high;
  Add("No layer stands out: the roundings of all add up, to a gap of {:.3g}{} from {}.",
      Median(gaps), gaps.size() > 1 ? " at the median" : "", reference_);
  if (const std::optional<size_t> site = KeepInFloat()) {
    cause_.layer = worst_.pair->sites()[*site].layer;
    Add("That narrows the band in which the models differ; a new search still finds inputs in "
        "it.");
  } else {
    NameBusiestLayer();
  }
}

void Teller::Spread() {
  cause_.title = model_ + ", many layers";
  const Pair& pair = *worst_.pair;
  std::vector<size_t> differing;
  for (size_t site = 0; site < pair.sites().size(); ++site) {
    if (pair.Differs(site)) differing.push_back(site);
  }
  Add("No layer stands out: {} differ from those of {} on untouched seeds too, as after "
      "training or pruning.",
      Count(differing.size(), "layer"), reference_);
  if (!differing.empty()) {
    Add("The divergence starts at {}, by {:.3g}%.", pair.sites()[differing[0]].layer,
        100 * pair.ordinary(differing[0]));
  }
  NameBusiestLayer();
}

}  // namespace dxp
