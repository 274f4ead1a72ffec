
#include "fuzzer/engine/accuracy.h"

#include <cmath>

#include "corpus/base/text.h"
#include "harnesses/checks.h"

namespace dxp::engine {
namespace {

struct Rates {
  double seeds = 0;
  double right = 0;
  double chance = 0;  // The share that answers without regard to the seed get right.

  double Above(double share, double deviations) const {
    return share + (deviations * std::sqrt(share * (1 - share) / seeds));
  }

  // From 0 at chance to 1, as Cohen's kappa.
  double Skill() const { return (right - chance) / (1 - chance); }
};

size_t CountRight(const std::vector<Answered>& seeds, int shift = 0) {
  return std::ranges::count_if(
      seeds, [&](const Answered& one) { return one.answer == one.truth + shift; });
}

std::string LikelyCause(const Harness& harness, const std::vector<Answered>& seeds,
                        const std::vector<RootRef>& roots) {
  for (const int shift : {1, -1}) {
    if (harness.classes() > 2 && 2 * CountRight(seeds, shift) > seeds.size()) {
      return fmt::format(
          "On {} its class is the label {} 1, so the two count the classes from different starts.",
          Grouped(CountRight(seeds, shift)), shift > 0 ? "plus" : "minus");
    }
  }
  constexpr size_t kTried = 16;
  const size_t count = std::min(kTried, seeds.size());
  std::vector<RootPtr> some;
  std::vector<int> truths;
  for (size_t i = 0; i < count; ++i) {
    some.push_back(roots[i * seeds.size() / count]);
    truths.push_back(seeds[i * seeds.size() / count].truth);
  }
  return fmt::format(
      "Its preprocessing is wrong (it is given {}), or the labels follow another order of seeds or "
      "classes. Set -scale, -mean and -std, or use -init_harness=FILE.{}",
      harness.models[0]->info().input, DiagnoseInaccuracy(harness, some, truths));
}

}  // namespace

bool AtChance(const std::vector<Answered>& seeds) {
  struct Tally {
    double seeds = 0;
    double right = 0;
    double answers = 0;
  };
  std::map<int, Tally> classes;
  for (const Answered& one : seeds) {
    ++classes[one.truth].seeds;
    classes[one.truth].right += one.answer == one.truth ? 1 : 0;
    ++classes[one.answer].answers;
  }
  std::erase_if(classes, [](const auto& entry) { return entry.second.seeds == 0; });
  if (classes.size() < 2) return false;

  // Plain accuracy misjudges a model whose seeds are mostly of one class, and the mean over the
  // classes misjudges one that fails only on many rare ones. So both must be at chance.
  const double count = classes.size();
  Rates plain{.seeds = static_cast<double>(seeds.size())};
  Rates balanced{.chance = 1 / count};
  double rarity = 0;
  for (const auto& [label, tally] : classes) {
    plain.right += tally.right / plain.seeds;
    plain.chance += (tally.seeds / plain.seeds) * (tally.answers / plain.seeds);
    balanced.right += tally.right / tally.seeds / count;
    rarity += 1 / tally.seeds;
  }
  balanced.seeds = count * count / rarity;  // As many of equal classes would tell as much.

  constexpr double kFewestSeeds = 8;
  constexpr double kLeastSkill = 0.15;
  constexpr double kSure = 2.33;  // Deviations, for 99%.
  const double useful = (1 + balanced.chance) / 2;
  if (balanced.seeds < kFewestSeeds || balanced.right >= balanced.Above(useful, -kSure))
    return false;
  // On many seeds, nonsense is often a little better than chance by more than luck explains.
  const double guessed = std::max(balanced.Above(balanced.chance, 3),
                                  balanced.chance + std::min(balanced.chance, 0.05));
  return plain.Skill() < kLeastSkill && balanced.Skill() < kLeastSkill && balanced.right <= guessed;
}

void CheckAccuracy(const Harness& harness, const std::vector<std::pair<RootRef, int>>& answers,
                   const TrueLabel& true_label) {
  std::vector<Answered> seeds;
  std::vector<RootRef> roots;
  for (const auto& [root, answer] : answers) {
    // A seed on which the reference fails is a finding of its own.
    const std::optional<int> truth = answer == kNoLabel ? std::nullopt : true_label(*root.Fetch());
    if (!truth) continue;
    seeds.push_back({*truth, answer});
    roots.push_back(root);
  }
  if (!AtChance(seeds)) return;
  throw InputError(
      "the reference {} gives the label from -labels to {} of {}, which is no better than chance. "
      "{}",
      harness.models[0]->info().source, Grouped(CountRight(seeds)), Count(seeds.size(), "seed"),
      LikelyCause(harness, seeds, roots));
}

WrongCounts::WrongCounts(TrueLabel true_label, const Harness& harness)
    : true_label_(std::move(true_label)) {
  for (const char* what : {"new finding", "differing seed"}) {
    for (const auto& model : harness.models) tallies_.push_back({model->info().name, what});
  }
}

std::optional<int> WrongCounts::Add(const Finding& finding) {
  const std::optional<int> truth =
      true_label_ ? true_label_(*finding.input.origin.root) : std::nullopt;
  if (!truth) return truth;
  const size_t models = tallies_.size() / 2;
  for (size_t model = 0; model < models; ++model) {
    WrongTally& tally = tallies_[model + (finding.untouched() ? models : 0)];
    ++tally.total;
    tally.wrong += LabelOf(finding.confirmed.scores[model]) != truth ? 1 : 0;
  }
  return truth;
}

}  // namespace dxp::engine
