
#include "fuzzer/analysis/blame.h"

#include <ranges>

#include "harnesses/oracles/noise.h"

namespace dxp::analysis {
namespace {

// For each model, the others with which it alone makes a finding.
std::vector<std::vector<size_t>> Opponents(const Harness& harness, const Observation& judged) {
  const Matrix& scores = judged.confirmed.scores;
  const auto is_finding = [&](size_t a, size_t b) {
    return harness.oracle->Judge(Stacked(scores[a], scores[b]), judged.seed).is_finding();
  };
  std::vector<std::vector<size_t>> opponents(scores.rows());
  for (size_t a = 0; a < scores.rows(); ++a) {
    for (size_t b = 0; b < scores.rows(); ++b) {
      if (a != b && is_finding(a, b) && !is_finding(a, a) && !is_finding(b, b))
        opponents[a].push_back(b);
    }
  }
  return opponents;
}

// A model that misses the true label, if that is known. Of those, the one with the fewest others on
// its side. Of equals, one that left the seed's label; then the last, since users name the
// reference first.
size_t Suspect(const Harness& harness, const Observation& judged,
               const std::vector<std::vector<size_t>>& opponents) {
  const std::vector<int>& labels = judged.confirmed.verdict.labels;
  const auto rank = [&](size_t model) {
    const bool classes = harness.has_classes();
    const bool opposed = !opponents[model].empty();
    return std::tuple(opposed, opposed && labels[model] != judged.true_label,
                      classes ? -std::ranges::count(labels, labels[model]) : 0,
                      classes && labels[model] != judged.seed.label, opponents[model].size(),
                      model);
  };
  return std::ranges::max(std::views::iota(size_t{0}, labels.size()), {}, rank);
}

void MoveTo(const Fault& fault, Blame::Kind kind, Blame& blame) {
  if (blame.kind != kind || blame.place.layer != fault.layer) {
    blame.place = {fault.layer};
    blame.located.reset();
    blame.detail.clear();
  }
  if (!blame.place.neuron) blame.place.neuron = fault.neuron;
  blame.kind = kind;
  blame.fault = fault;
}

}  // namespace

// Models that our graphs cannot run side by side are no twins.
const ModelPair* Blamer::PairOf(size_t reference, size_t suspect) const {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = pairs_.try_emplace({reference, suspect});
  try {
    if (is_new) place->second = ModelPair::Make(harness_, reference, suspect, seeds_);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return nullptr;
  }
  return place->second.get();
}

// Of two twins, the suspect is the one that rounds, or has nodes or stray neurons that the other
// lacks; else `model` if it is `singled_out`; else the later.
const ModelPair* Blamer::Orient(size_t other, size_t model, bool singled_out) const {
  const bool rounds = Rounds(*harness_.models[model]);
  if (rounds != Rounds(*harness_.models[other]))
    return rounds ? PairOf(other, model) : PairOf(model, other);
  const auto [first, second] = singled_out
                                   ? std::pair(other, model)
                                   : std::pair(std::min(other, model), std::max(other, model));
  const ModelPair* usual = PairOf(first, second);
  if (usual == nullptr) return nullptr;
  const auto has_extras = [&](const ModelPair* pair) {
    for (size_t site = 0; pair != nullptr && site < pair->sites().size(); ++site) {
      const Site& one = pair->sites()[site];
      const bool misses = misses_[pair->suspect()] > misses_[pair->reference()];
      if (!one.extra_nodes.empty() || (one.extra_neurons > 0 && !pair->Differs(site) && misses))
        return true;
    }
    return false;
  };
  if (has_extras(usual)) return usual;
  const ModelPair* reversed = PairOf(second, first);
  return has_extras(reversed) ? reversed : usual;
}

Blame Blamer::FindFailure(const Input& input, const Observation& judged) const {
  const Confirmed& confirmed = judged.confirmed;
  const std::vector<int>& labels = confirmed.verdict.labels;
  const size_t model = std::min<size_t>(std::ranges::find(labels, kNoLabel) - labels.begin(),
                                        harness_.models.size() - 1);
  Blame blame{Blame::Kind::kFailure, model, {}, confirmed.detail};
  if (confirmed.verdict.kind == Verdict::Kind::kError) return blame;
  blame.place = LocateNonFinite(*harness_.models[model], input.values);
  if (blame.place.layer.empty()) return blame;
  blame.kind = Blame::Kind::kLayer;
  for (size_t other = 0; other < labels.size(); ++other) {
    const ModelPair* pair = labels[other] == kNoLabel ? nullptr : PairOf(other, model);
    if (pair == nullptr) continue;
    const std::optional<Localization> located =
        pair->Locate(input.values, confirmed.scores, judged.seed);
    if (!located || pair->sites()[located->site].layer != blame.place.layer) continue;
    blame.pair = pair;
    blame.located = located;
    break;
  }
  return blame;
}

// Interventions say which layer opens most of a gap. Only the layer checks know whether that layer
// is wrong or merely rounds, so they have the last word.
Blame Blamer::Find(const Input& input, const Observation& judged) const {
  std::optional<LayerFault> fault = judged.confirmed.layer;
  Blame blame = fault ? Blame{Blame::Kind::kLayer, fault->model} : Intervene(input, judged);
  if (blame.model == 0 || blame.kind == Blame::Kind::kSensitive) return blame;
  if (!fault && blame.model <= verdicts_.size() &&
      verdicts_[blame.model - 1].word == state::VerdictWord::kFaulty)
    fault = harness_.FindLayerFault(input.values);
  if (fault && fault->model == blame.model) {
    MoveTo(*fault, Blame::Kind::kLayer, blame);
  } else if (blame.model <= verdicts_.size()) {
    FollowVerdict(blame);
  }
  return blame;
}

void Blamer::FollowVerdict(Blame& blame) const {
  using Kind = state::VerdictCause::Kind;
  const state::ModelVerdict& verdict = verdicts_[blame.model - 1];
  if (blame.pair == nullptr || blame.pair->reference() != 0 || !blame.detail.empty()) return;
  std::vector<state::VerdictCause> general = verdict.causes;
  std::erase_if(general, [&](const state::VerdictCause& one) {
    return one.model != verdict.model ||
           (one.kind != Kind::kLayer && one.kind != Kind::kLoss && one.kind != Kind::kRuntime);
  });
  if (!general.empty()) {
    const auto same = std::ranges::find(general, blame.place.layer, &Fault::layer);
    const state::VerdictCause& cause = same != general.end() ? *same : general[0];
    MoveTo(cause,
           cause.kind == Kind::kLoss      ? Blame::Kind::kRounding
           : cause.kind == Kind::kRuntime ? Blame::Kind::kRuntime
                                          : Blame::Kind::kLayer,
           blame);
  } else if (!verdict.layers.empty() && verdict.word != state::VerdictWord::kDifferent &&
             Rounds(*harness_.models[blame.model])) {
    blame.kind = Blame::Kind::kRounding;
    blame.place = {};
  }
}

Blame Blamer::Intervene(const Input& input, const Observation& judged) const {
  const Confirmed& confirmed = judged.confirmed;
  if (const auto& other = confirmed.other)
    return {Blame::Kind::kOutput, other->models[0], {}, other->output};
  if (confirmed.verdict.kind != Verdict::Kind::kDisagreement) return FindFailure(input, judged);
  const std::vector<int>& labels = confirmed.verdict.labels;
  const auto opponents = Opponents(harness_, judged);
  const size_t model = Suspect(harness_, judged, opponents);
  if (opponents[model].empty())
    return {Blame::Kind::kSensitive, model, {}, input.origin.rule.constraint};

  const auto has_more_votes = [&](int label) {
    return std::ranges::count(labels, label) > std::ranges::count(labels, labels[model]);
  };
  const bool outvoted = harness_.has_classes() ? std::ranges::any_of(labels, has_more_votes)
                                               : opponents[model].size() > 1;
  // If the blame is to pass to the others, it goes to the last of them, as it does when they are
  // the wrong ones.
  std::vector<size_t> others = opponents[model];
  if (judged.true_label && misses_[others[0]] > misses_[model]) std::ranges::reverse(others);
  for (const size_t other : others) {
    // Between twins, true labels overrule a vote by their count over all findings. If each finding
    // decided alone, one fault would be a cause in each twin.
    const bool overruled = judged.true_label && std::ranges::count(labels, labels[other]) !=
                                                    std::ranges::count(labels, labels[model]);
    const ModelPair* pair = overruled && misses_[other] > misses_[model]
                                ? Orient(model, other, true)
                                : Orient(other, model, overruled || outvoted);
    if (pair == nullptr) continue;
    Blame blame{.kind = Blame::Kind::kRuntime,
                .model = pair->suspect(),
                .pair = pair,
                .located = pair->Locate(input.values, confirmed.scores, judged.seed)};
    const Model& suspect = *harness_.models[blame.model];
    const bool one_file = suspect.info().hash == harness_.models[pair->reference()]->info().hash;
    if (!blame.located) {
      if (Rounds(suspect) && !one_file && pair->RuntimeOnlyRounds(input.values, confirmed.scores))
        blame.kind = Blame::Kind::kRounding;
    } else if (blame.located->stands_out) {
      blame.kind = Blame::Kind::kLayer;
      blame.place = {pair->sites()[blame.located->site].layer, blame.located->neuron};
    } else if (blame.located->share == 0) {
      blame.kind = Blame::Kind::kEnding;
    } else {
      blame.kind = Rounds(suspect) ? Blame::Kind::kRounding : Blame::Kind::kSpread;
    }
    return blame;
  }
  return {.kind = Blame::Kind::kOutvoted,
          .model = model,
          .by_majority = outvoted,
          .by_label = judged.true_label.has_value()};
}

}  // namespace dxp::analysis
