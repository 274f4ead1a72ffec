#include "fuzzer/analysis/describe_cause.h"

#include <ranges>

#include "corpus/base/text.h"
#include "fuzzer/analysis/input_parts.h"
#include "fuzzer/analysis/keep_float.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::analysis {
namespace {

class CauseText {
 public:
  CauseText(const Harness& harness, const Review& review, const std::vector<Evidence>& evidence,
            Cause& cause)
      : harness_(harness),
        review_(review),
        evidence_(evidence),
        cause_(cause),
        worst_(evidence[cause.cases[0]].blame),
        model_(review.models[worst_.model]),
        reference_(worst_.pair != nullptr ? review.models[worst_.pair->reference()] : "") {}

  void Build();

 private:
  template <typename... Args>
  void Add(fmt::format_string<Args...> format, Args&&... args) {
    cause_.explanation.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  size_t CountCases(const std::function<bool(const Blame&)>& test) const;
  std::string Share(size_t count) const;

  // One for each kind of blame.
  void Layer();
  void Rounding();
  void Spread();
  void Ending();
  void Runtime();
  void Failure();
  void FromOutside();

  void Departs(const ModelPair& pair, const Localization& located);
  void DescribeDeparture(const Site& site, const Localization& located);
  void NameNeurons();
  void NameBusiestLayer();
  std::optional<size_t> KeepInFloat();

  const Harness& harness_;
  const Review& review_;
  const std::vector<Evidence>& evidence_;
  Cause& cause_;
  const Blame& worst_;
  std::string model_;
  std::string reference_;
};

void CauseText::Build() {
  cause_.model = model_;
  if (worst_.fault) {
    cause_.layer = worst_.fault->layer;
    cause_.node = worst_.fault->node;
    cause_.explanation.push_back(worst_.fault->words);
  }
  switch (worst_.kind) {
    case Blame::Kind::kLayer:
      return Layer();
    case Blame::Kind::kRounding:
      return Rounding();
    case Blame::Kind::kSpread:
      return Spread();
    case Blame::Kind::kEnding:
      return Ending();
    case Blame::Kind::kRuntime:
      return Runtime();
    case Blame::Kind::kFailure:
      return Failure();
    case Blame::Kind::kOutput:
      cause_.title = fmt::format("{}, its output {}", model_, worst_.detail);
      return Add("At the worst, {}.",
                 Describe(evidence_[cause_.cases[0]].judged.confirmed, harness_));
    default:
      return FromOutside();
  }
}

size_t CauseText::CountCases(const std::function<bool(const Blame&)>& test) const {
  return std::ranges::count_if(cause_.cases, [&](size_t i) { return test(evidence_[i].blame); });
}

std::string CauseText::Share(size_t count) const {
  if (cause_.cases.size() == 1) return count == 1 ? "the finding" : "no finding";
  return fmt::format("{} of {}", Grouped(count), Count(cause_.cases.size(), "finding"));
}

void CauseText::Ending() {
  cause_.layer = "output";
  cause_.title = model_ + ", after its last shared layer";
  Add("The scores still differ when the values of {} are used at {}. Compare what follows, and "
      "each model's "
      "`output` and `output_kind`.",
      reference_, worst_.pair->sites().back().layer);
}

void CauseText::Runtime() {
  const ModelInfo& info = harness_.models[worst_.model]->info();
  cause_.title = model_ + ", its runtime";
  if (worst_.fault) return;
  Add("As their files are written, {} and {} agree here. The difference arises in {}: in its "
      "optimisations, or in the kernels that it chooses on this processor.",
      reference_, model_, info.runtime);
}

void CauseText::Failure() {
  const bool error =
      evidence_[cause_.cases[0]].judged.confirmed.verdict.kind == Verdict::Kind::kError;
  cause_.title = model_ + (error ? " fails" : " gives NaN or Inf");
  if (error) return Add("Its runtime says: {}", state::WithRelativePaths(worst_.detail));
  Add("The place is not known, since {}.",
      harness_.models[worst_.model]->info().white_box()
          ? "only its runtime gives the NaN, and our graph does not"
          : "the model is a black box");
}

void CauseText::FromOutside() {
  static constexpr std::string_view kNoLayer =
      "No layer is named, since its layers match those of no model that it disagrees with.";
  if (worst_.kind == Blame::Kind::kSensitive) {
    cause_.title = fmt::format("{} changes its answer under {}", model_, worst_.detail);
  } else if (worst_.by_label) {
    cause_.title = model_ + " gives a wrong label";
    for (size_t other = 0; other < review_.models.size(); ++other) {
      if (other == worst_.model || 2 * cause_.wrong[other] <= cause_.labelled) continue;
      Add("{} is wrong too, for {}.", review_.models[other], Share(cause_.wrong[other]));
    }
    Add(kNoLayer);
  } else {
    const size_t open = CountCases([](const Blame& blame) { return !blame.by_majority; });
    cause_.title = model_ + (open < cause_.cases.size() ? " is outvoted" : " differs");
    if (open > 0) {
      Add("For {} there is no majority. The blame then goes to {}the model named later.",
          Share(open),
          review_.has_classes ? "the model that leaves the seed's label, or else to " : "");
    }
    const size_t steady = std::ranges::count_if(cause_.cases, [&](size_t i) {
      return review_.cases[i].replies[worst_.model].label == review_.cases[i].seed_label;
    });
    if (steady > 0 && review_.has_classes) {
      Add("For {} it keeps the seed's label, so the others may be the ones in error. -labels "
          "decides that.",
          Share(steady));
    }
    Add(kNoLayer);
  }
  const Case& worst = review_.cases[cause_.cases[0]];
  const std::string parts =
      PartsThatMatter(harness_, review_.open(worst), evidence_[cause_.cases[0]].judged);
  if (parts.empty()) return;
  if (cause_.cases.size() > 1) Add("Take the worst, {}.", worst.file.filename().string());
  cause_.explanation.push_back(parts);
}

void CauseText::NameNeurons() {
  std::map<int, size_t> counts;
  for (const size_t i : cause_.cases) {
    if (const auto& neuron = evidence_[i].blame.place.neuron) ++counts[*neuron];
  }
  std::vector<std::pair<int, size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<int, size_t>::second);
  if (ranked.empty()) return;
  if (3 * ranked[0].second >= 2 * cause_.cases.size()) {
    cause_.neuron = ranked[0].first;
    cause_.title += fmt::format(", neuron {}", ranked[0].first);
  }
  std::vector<std::string> words;
  for (const auto& [neuron, count] : ranked | std::views::take(5))
    words.push_back(fmt::format("neuron {} for {}", neuron, Share(count)));
  Add("One neuron alone accounts for it: {}.", fmt::join(words, ", "));
}

void CauseText::Layer() {
  cause_.layer = worst_.place.layer;
  cause_.title = fmt::format("{}, layer {}", model_, cause_.layer);
  if (!worst_.detail.empty()) Add("The first node to give NaN or Inf is {}.", worst_.detail);
  if (worst_.located) Departs(*worst_.pair, *worst_.located);
  NameNeurons();
  if (!worst_.located) return;
  // A finding that consists of the layer's error alone ends with it.
  const size_t mended = std::ranges::count_if(cause_.cases, [&](size_t i) {
    const auto& located = evidence_[i].blame.located;
    return review_.cases[i].kind == "layer" || (located && located->mends);
  });
  if (worst_.located->by_loss) {
    Add("Silencing the neurons of {} that {} lacks there removes {}.", reference_, model_,
        Share(mended));
  } else {
    Add("Replacing this layer's output with that of {} removes {}.", reference_, Share(mended));
  }
  const Site& site = worst_.pair->sites()[worst_.located->site];
  if (Rounds(*harness_.models[worst_.model]) && site.weighted && site.extra_nodes.empty() &&
      site.extra_neurons == 0) {
    KeepInFloat();
  }
}

void CauseText::DescribeDeparture(const Site& site, const Localization& located) {
  const Departure& departure = located.departure;
  if (located.site == 0 && site.layer == "input") {
    Add("The models get different inputs, such as {:.4g} for {:.4g}. Compare their preprocessing.",
        departure.actual, departure.expected);
  } else if (located.by_loss) {
    Add("It lacks {} of that layer, numbered here as in {}.",
        Count(departure.lost.size(), "active neuron"), reference_);
  } else if (departure.unmatched) {
    Add("Its neuron {} has no counterpart, and gives {:.4g}.", departure.neuron, departure.actual);
  } else {
    Add("From the same input, its neuron {} gives {:.4g} for {:.4g}{}.", departure.neuron,
        departure.actual, departure.expected,
        departure.clipped ? ", which lies beyond the quantised range" : "");
  }
  if (!site.extra_nodes.empty())
    Add("It has nodes there that the other lacks: {}.", fmt::join(site.extra_nodes, ", "));
}

void CauseText::Departs(const ModelPair& pair, const Localization& located) {
  const Site& site = pair.sites()[located.site];
  const std::string there =
      site.reference_layer == site.layer ? "" : " (its " + site.reference_layer + ")";
  Add("{} differs from {}{} at {}, which causes {:.0f}% of the difference in scores on the worst "
      "finding.",
      model_, reference_, there, site.layer, 100 * std::min(located.share, 1.0F));
  if (!worst_.fault) DescribeDeparture(site, located);
  if (!pair.Differs(located.site)) {
    Add("On untouched seeds the layers agree, so a test set does not show this.");
  } else {
    Add("On untouched seeds the layers' values differ by {:.3g}%.",
        100 * pair.ordinary(located.site));
  }
}

// Returns the site that helps most.
std::optional<size_t> CauseText::KeepInFloat() {
  const ModelPair& pair = *worst_.pair;
  const size_t count = std::min(cause_.cases.size(), AffordableSamples(harness_, pair));
  std::vector<FloatSample> samples;
  for (size_t i = 0; i < count; ++i) {
    const size_t place = cause_.cases[i * cause_.cases.size() / count];
    samples.push_back({review_.open(review_.cases[place]).values, evidence_[place].judged.seed});
  }
  const FloatPlan plan = PlanFloat(harness_, pair, samples);
  if (plan.steps.empty()) return std::nullopt;
  std::vector<std::string> steps;
  for (const auto& [site, mended] : plan.steps) {
    cause_.keep_in_float.push_back(pair.sites()[site].reference_node);
    steps.push_back(fmt::format("{}{} mends {}", steps.empty() ? "" : "adding ",
                                pair.sites()[site].layer, Grouped(mended)));
  }
  // Our graphs take a layer together with the nodes behind it, but a converter does not.
  if (worst_.kind == Blame::Kind::kLayer && !cause_.node.empty() &&
      std::ranges::count(cause_.keep_in_float, cause_.node) == 0)
    cause_.keep_in_float.push_back(cause_.node);
  const std::string nodes = fmt::to_string(fmt::join(cause_.keep_in_float, ", "));
  const std::optional<size_t> mended =
      CountMendedInRuntime(harness_, pair, cause_.keep_in_float, samples);
  const std::string& runtime = harness_.models[pair.suspect()]->info().runtime;
  if (mended && 2 * *mended < samples.size()) {
    cause_.keep_in_float.clear();
    Add("Keeping {} in float is not enough: in {}, that mends {} of {}. Try -mend.", nodes, runtime,
        Grouped(*mended), Count(samples.size(), "finding"));
    return std::nullopt;
  }
  Add("Keep in float, as {} names the nodes: {}.", reference_, nodes);
  if (mended) {
    Add("Checked in {}: with those in float, {} of {} are gone.", runtime, Grouped(*mended),
        Count(samples.size(), "finding"));
  } else {
    Add("This is an estimate from our graphs, with {}: {}. To check it in the runtime takes two "
        "ONNX files, and onnx and onnxruntime in Python.",
        Count(plan.tried, "finding"), fmt::join(steps, ", "));
  }
  return plan.steps[0].site;
}

// Names the layer that opens most of the gap most often.
void CauseText::NameBusiestLayer() {
  std::map<std::string, size_t> counts;
  for (const size_t i : cause_.cases) {
    const Blame& blame = evidence_[i].blame;
    if (blame.located) ++counts[blame.pair->sites()[blame.located->site].layer];
  }
  if (counts.empty()) return;
  const auto& [layer, count] =
      *std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  cause_.layer = layer;
  Add("{} causes the largest part of the difference for {}.", layer, Share(count));
}

void CauseText::Rounding() {
  if (worst_.fault) {
    cause_.title = fmt::format("{}, losses in {}", model_, cause_.layer);
    KeepInFloat();
    return;
  }
  cause_.title = model_ + ", rounding";
  std::vector<double> gaps;
  gaps.reserve(cause_.cases.size());
  for (const size_t i : cause_.cases) gaps.push_back(evidence_[i].gap);
  // The twin's own gaps on the seeds cannot tell what is ordinary, since they may all be wrong.
  const bool checked = worst_.model > 0 && worst_.model <= review_.verdicts.size() &&
                       !review_.verdicts[worst_.model - 1].layers.empty();
  cause_.within_noise =
      checked && review_.verdicts[worst_.model - 1].word != state::VerdictWord::kLossy;
  Add("{}: the roundings of all add up, to a gap of {:.3g}{} from {}.",
      checked ? "No layer is at fault on these inputs" : "No layer stands out", Median(gaps),
      gaps.size() > 1 ? " at the median" : "", reference_);
  if (const std::optional<size_t> site = KeepInFloat()) {
    cause_.layer = worst_.pair->sites()[*site].layer;
    Add("That narrows the band in which the models differ; a new search still finds inputs in "
        "it.");
  } else {
    NameBusiestLayer();
  }
}

void CauseText::Spread() {
  cause_.title = model_ + ", many layers";
  const ModelPair& pair = *worst_.pair;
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

}  // namespace

void DescribeCause(const Harness& harness, const Review& review,
                   const std::vector<Evidence>& evidence, Cause& cause) {
  CauseText(harness, review, evidence, cause).Build();
}

}  // namespace dxp::analysis
