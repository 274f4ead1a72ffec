// The story of a cause that lies in one layer.

#include <ranges>

#include "corpus/base/text.h"
#include "fuzzer/review/teller.h"

namespace dxp {

void Teller::NameNeurons() {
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

void Teller::Layer() {
  cause_.layer = worst_.place.layer;
  cause_.title = fmt::format("{}, layer {}", model_, cause_.layer);
  if (!worst_.detail.empty()) Add("The first node to give NaN or Inf is {}.", worst_.detail);
  if (worst_.located) Departs(*worst_.pair, *worst_.located);
  NameNeurons();
  if (!worst_.located) return;
  const size_t mended =
      CountCases([](const Blame& blame) { return blame.located && blame.located->mends; });
  if (worst_.located->by_loss) {
    Add("To silence in {} what {} lacks there ends {}.", reference_, model_, Share(mended));
  } else {
    Add("To put in the values of {} at this layer ends {}.", reference_, Share(mended));
  }
  const Site& site = worst_.pair->sites()[worst_.located->site];
  if (Rounds(*harness_.models[worst_.model]) && site.weighted && site.extra_nodes.empty() &&
      site.extra_neurons == 0) {
    KeepInFloat();
  }
}

void Teller::Departs(const Pair& pair, const Located& located) {
  const Site& site = pair.sites()[located.site];
  const Departure& departure = located.departure;
  const std::string there =
      site.reference_layer == site.layer ? "" : " (its " + site.reference_layer + ")";
  Add("{} departs from {}{} at {}, which opens {:.0f}% of the gap on the worst finding.", model_,
      reference_, there, site.layer, 100 * std::min(located.share, 1.0F));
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
  if (!pair.Differs(located.site)) {
    Add("On untouched seeds the layers agree, so a test set does not show this.");
  } else {
    Add("On untouched seeds the layers' values differ by {:.3g}%.",
        100 * pair.ordinary(located.site));
  }
}

}  // namespace dxp
