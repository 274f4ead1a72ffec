// With the reference's values at no site the suspect shows the whole gap, and with them at all
// sites none. The gap therefore divides among the sites, and bisection finds the largest part.

#include "fuzzer/analysis/model_pair.h"

#include <cmath>

#include "harnesses/oracles/noise.h"

namespace dxp::analysis {
namespace {

// Measures scores along the way from the reference's to the suspect's, as the runtimes give them.
class Ruler {
 public:
  Ruler(std::span<const float> reference, std::span<const float> suspect, bool has_classes)
      : weights_(std::min(reference.size(), suspect.size())) {
    const int own = LabelOf(reference);
    const int other = LabelOf(suspect);
    if (other == kNoLabel) return;
    if (has_classes && own != other) {
      weights_[own] = -1;
      weights_[other] = 1;
    } else {
      std::ranges::transform(suspect, reference, weights_.begin(), std::minus());
      const double mean = std::accumulate(weights_.begin(), weights_.end(), 0.0) / weights_.size();
      for (double& weight : weights_) weight -= has_classes ? mean : 0;
    }
    const double length = (*this)(suspect) - (*this)(reference);
    for (double& weight : weights_) weight /= length;
  }

  // A NaN lies the whole way off.
  double Gap(const Values& reference, const Values& suspect) const {
    return LabelOf(suspect) == kNoLabel ? 1 : (*this)(suspect) - (*this)(reference);
  }

 private:
  double operator()(std::span<const float> scores) const {
    // A list of boxes may be shorter or longer.
    const size_t count = std::min(weights_.size(), scores.size());
    return std::inner_product(scores.begin(), scores.begin() + count, weights_.begin(), 0.0);
  }

  std::vector<double> weights_;
};

constexpr double kMost = 0.7;

}  // namespace

std::unique_ptr<ModelPair> ModelPair::Make(const Harness& harness, size_t reference, size_t suspect,
                                           std::span<const Values> seeds) {
  auto twins = AlignTwins(*harness.models[reference], *harness.models[suspect], seeds);
  if (!twins) return nullptr;
  std::unique_ptr<ModelPair> pair(new ModelPair(harness, reference, suspect, std::move(twins)));
  std::vector<std::vector<double>> errors(pair->sites().size());
  for (const Values& seed : seeds) {
    const std::unique_ptr<Intervention> intervention = pair->twins().Try(seed);
    const std::vector<Departure> departures = intervention->Departures();
    const Matrix scores = Stacked(intervention->reference_scores(), intervention->Patched(0));
    pair->graph_noise_ = std::max(pair->graph_noise_, ScoreGap(scores, harness.has_classes()));
    for (size_t site = 0; site < errors.size(); ++site)
      errors[site].push_back(departures[site].relative);
  }
  // Layers that a quantiser left in float do not show what rounding usually costs.
  const bool rounds = Rounds(*harness.models[suspect]);
  std::vector<double> layers;
  for (size_t site = 0; site < errors.size(); ++site) {
    pair->ordinary_.push_back(Median(errors[site]));
    if (pair->sites()[site].weighted && (!rounds || pair->Differs(site)))
      layers.push_back(pair->ordinary_.back());
  }
  // Values that have nothing to do with each other differ by 1 or more.
  constexpr double kUnrelated = 0.75;
  const bool none_is_near = Quantile(layers, 0) > kUnrelated / 4;
  if (Quantile(layers, none_is_near ? 1 : 0.5) > kUnrelated) return nullptr;
  const bool has_others = rounds || layers.size() > 1;
  pair->usual_ = std::max(has_others ? Quantile(layers, 0.25) : 0, kFloatNoise / 8);
  return pair;
}

bool ModelPair::Disagree(const Values& reference, const Values& suspect,
                         const Reference& seed) const {
  return harness_.oracle->Judge(Stacked(reference, suspect), seed).is_finding();
}

bool ModelPair::RuntimeOnlyRounds(const Values& input, const Matrix& scores) const {
  const Matrix both = Stacked(twins_->Try(input)->Patched(0), scores[suspect_]);
  return ScoreGap(both, harness_.has_classes()) <= kNoiseBand * graph_noise_;
}

bool ModelPair::StandsOut(size_t site, const Departure& departure) const {
  return ordinary_[site] > 8 * usual_ || departure.relative > 5 * std::max(ordinary_[site], usual_);
}

std::optional<Localization> ModelPair::Locate(const Values& input, const Matrix& scores,
                                              const Reference& seed) const {
  const Ruler ruler(scores[reference_], scores[suspect_], harness_.has_classes());
  const std::unique_ptr<Intervention> intervention = twins_->Try(input);
  const Values& expected = intervention->reference_scores();
  std::map<size_t, Values> patched;
  const auto gap = [&](size_t count) {
    if (!patched.contains(count)) patched[count] = intervention->Patched(count);
    return ruler.Gap(expected, patched[count]);
  };
  const double whole = gap(0);
  if (!(whole > 0.5)) return std::nullopt;

  const std::vector<Departure> departures = intervention->Departures();
  // Neurons that the suspect lacks have no place in it, so they are taken out of the reference.
  for (size_t site = 0; site < departures.size(); ++site) {
    const std::vector<int>& lost = departures[site].lost;
    if (lost.empty()) continue;
    const Values silenced = intervention->Silenced(site, lost);
    const double share = ruler.Gap(expected, silenced) / whole;
    if (!(share >= kMost)) continue;
    return Localization{site,
                        true,
                        departures[site],
                        lost.size() == 1 ? lost[0] : std::optional<int>(),
                        true,
                        static_cast<float>(share),
                        !Disagree(silenced, patched[0], seed)};
  }

  size_t first = 0;
  for (size_t end = departures.size(); end - first > 1;) {
    const size_t middle = (first + end) / 2;
    (gap(first) - gap(middle) >= gap(middle) - gap(end) ? end : first) = middle;
  }
  const double part = gap(first) - gap(first + 1);
  // What is left with all sites patched arises behind the last, in nodes without a counterpart.
  if (gap(departures.size()) > kMost * whole) return Localization{.site = departures.size() - 1};
  const Departure& departure = departures[first];
  Localization located{.site = first,
                       .stands_out = StandsOut(first, departure),
                       .departure = departure,
                       .share = static_cast<float>(part / whole),
                       .mends = !Disagree(expected, patched[first + 1], seed)};
  // Of a grey image, the one channel is all there is.
  const bool is_input = sites()[first].layer == "input" && harness_.space.kind == InputKind::kImage;
  if (located.stands_out && !is_input && departure.share >= 0.5 &&
      gap(first) - ruler.Gap(expected, intervention->Patched(first, departure.neuron)) >=
          kMost * part) {
    located.neuron = departure.neuron;
  }
  return located;
}

}  // namespace dxp::analysis
