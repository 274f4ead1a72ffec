
#include "fuzzer/analysis/causes.h"

#include <cmath>
#include <set>

#include "corpus/base/text.h"

namespace dxp::analysis {
namespace {

// A layer's NaNs and wrong values are one cause, whichever neurons they pass through. A model that
// is known to be wrong and one that is only outvoted are two.
std::tuple<Blame::Kind, size_t, std::string, bool> KeyOf(const Blame& blame) {
  std::string place =
      blame.kind == Blame::Kind::kLayer || blame.fault ? blame.place.layer : blame.detail;
  // Runtimes put indices and sizes into their messages.
  if (blame.kind == Blame::Kind::kFailure)
    std::erase_if(place, [](char letter) { return letter >= '0' && letter <= '9'; });
  return {blame.kind, blame.model, place, blame.by_label};
}

// Whatever the margins, the first cases are those in which the blamed model misses the true label
// and another model gives it. Those in which no answer changes come last.
void SumUpCases(const Review& review, size_t blamed, Cause& cause) {
  std::ranges::stable_sort(cause.cases, {}, [&](size_t i) {
    const Case& one = review.cases[i];
    const auto is_right = [&](const Reply& reply) { return reply.label == one.true_label; };
    const bool all_wrong = one.true_label && std::ranges::none_of(one.replies, is_right);
    return std::tuple(one.kind == "layer", is_right(one.replies[blamed]), all_wrong, -one.margin,
                      one.distance);
  });
  std::set<uint64_t> seeds;
  std::set<std::string> buckets;
  std::vector<double> distances;
  for (const size_t i : cause.cases) {
    const Case& one = review.cases[i];
    seeds.insert(one.seed_hash);
    buckets.insert(one.bucket);
    distances.push_back(one.distance);
    cause.margin = std::max(cause.margin, one.margin);
  }
  CountWrong(review, cause);
  cause.seeds = seeds.size();
  cause.buckets = buckets.size();
  cause.distance = Median(distances);
}

// Logarithms keep one huge margin, or very many seeds, from deciding alone.
double Weight(const Cause& cause, double least_margin, double usual_distance) {
  constexpr double kWidest = 1000;  // Times the least margin. A NaN counts as this.
  const double ratio = cause.margin / std::max(least_margin, 1e-6);
  const double margin = std::isfinite(ratio) ? std::min(ratio, kWidest) : kWidest;
  const double distance = usual_distance > 0 ? cause.distance / usual_distance : 0;
  return std::log2(1 + margin) * std::log2(1 + cause.seeds) / (1 + distance);
}

std::string SummaryOf(const Review& review) {
  if (review.cases.empty()) {
    return review.gone == 0
               ? "There are no findings."
               : fmt::format("No finding holds now, of {}.", Count(review.gone, "input"));
  }
  const Cause& worst = review.causes[0];
  const std::string findings = Count(review.cases.size(), "finding");
  if (worst.within_noise && std::ranges::none_of(review.verdicts, &state::ModelVerdict::fails))

    return fmt::format("No fault shows in {}: they come from ordinary rounding.", findings);
  if (review.causes.size() == 1)
    return fmt::format("{} on {}, with one cause: {}.", findings, Count(worst.seeds, "seed"),
                       worst.title);
  return fmt::format("{} with {}; the worst, on {}: {}.", findings,
                     Count(review.causes.size(), "cause"), Count(worst.seeds, "seed"), worst.title);
}

}  // namespace

void CountWrong(const Review& review, Cause& cause) {
  cause.wrong.resize(review.models.size());
  for (const size_t i : cause.cases) {
    const Case& one = review.cases[i];
    if (!one.true_label || !review.has_classes) continue;
    ++cause.labelled;
    for (size_t model = 0; model < cause.wrong.size(); ++model)
      cause.wrong[model] += one.replies[model].label != *one.true_label ? 1 : 0;
  }
}

void FindCauses(const Harness& harness, const std::vector<Evidence>& evidence, Review& review) {
  std::map<decltype(KeyOf({})), Cause> groups;
  std::vector<double> distances;
  for (size_t i = 0; i < evidence.size(); ++i) {
    groups[KeyOf(evidence[i].blame)].cases.push_back(i);
    distances.push_back(review.cases[i].distance);
  }
  std::vector<Cause> causes;
  for (auto& [key, cause] : groups) {
    SumUpCases(review, evidence[cause.cases[0]].blame.model, cause);
    DescribeCause(harness, review, evidence, cause);
    causes.push_back(std::move(cause));
  }
  const double usual_distance = Median(distances);
  std::ranges::stable_sort(causes, {}, [&](const Cause& cause) {
    return std::pair(cause.within_noise,
                     -Weight(cause, harness.oracle->min_margin(), usual_distance));
  });
  for (size_t place = 0; place < causes.size(); ++place) {
    for (const size_t i : causes[place].cases) review.cases[i].cause = place;
  }
  review.causes = std::move(causes);
  review.summary = SummaryOf(review);
}

}  // namespace dxp::analysis
