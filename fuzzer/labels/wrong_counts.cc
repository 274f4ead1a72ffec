#include "fuzzer/labels/wrong_counts.h"

#include "corpus/text.h"
#include "fuzzer/report/console.h"

namespace dxp {

std::optional<int> WrongCounts::Add(const Finding& finding) {
  const Root& root = *finding.input.origin.root;
  const std::optional<int> truth = labels_.Of(root);
  if (!truth) return truth;
  Tally& tally = finding.untouched() ? untouched_ : mutants_;
  ++tally.findings;
  for (size_t model = 0; model < harness_.models.size(); ++model)
    tally.wrong[model] += LabelOf(finding.confirmed.scores[model]) != truth ? 1 : 0;
  if (!finding.untouched()) right_[root.hash] = finding.seed_label == truth;
  return truth;
}

void WrongCounts::PrintRows(const Tally& tally, const std::string& what) const {
  std::string_view title = "Wrong";
  for (const auto& [model, wrong] : tally.wrong) {
    Say("  {:<15}{} on {} of {} ({})", std::exchange(title, ""),
        harness_.models[model]->info().name, Grouped(wrong), Count(tally.findings, what),
        Percent(wrong, tally.findings));
  }
}

void WrongCounts::Print() const {
  PrintRows(mutants_, "new finding");
  PrintRows(untouched_, "differing seed");
  // Labels in another order are right by chance, and those of two swapped classes hardly ever.
  constexpr size_t kFewestToTell = 10;
  const size_t right = std::ranges::count_if(right_, [](const auto& seed) { return seed.second; });
  if (right_.size() < kFewestToTell || 3 * right >= right_.size()) return;
  Say("WARNING: the models give only {} of {} the label from -labels. Check the order of the seeds "
      "and of the classes.",
      Grouped(right), Count(right_.size(), "split seed"));
}

}  // namespace dxp
