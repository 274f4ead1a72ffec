#include "fuzzer/review/story.h"

#include "corpus/base/text.h"
#include "fuzzer/state/relative_paths.h"
#include "fuzzer/review/regions.h"
#include "fuzzer/review/teller.h"
#include "harnesses/finding.h"

namespace dxp {

void Teller::Tell() {
  cause_.model = model_;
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

size_t Teller::CountCases(const std::function<bool(const Blame&)>& test) const {
  return std::ranges::count_if(cause_.cases, [&](size_t i) { return test(evidence_[i].blame); });
}

std::string Teller::Share(size_t count) const {
  if (cause_.cases.size() == 1) return count == 1 ? "the finding" : "no finding";
  return fmt::format("{} of {}", Grouped(count), Count(cause_.cases.size(), "finding"));
}

void Teller::Ending() {
  cause_.layer = "output";
  cause_.title = model_ + ", after its last shared layer";
  Add("With the values of {} at {}, the gap stays. Compare what follows, and each model's "
      "`output` and `output_kind`.",
      reference_, worst_.pair->sites().back().layer);
}

void Teller::Runtime() {
  const ModelInfo& info = harness_.models[worst_.model]->info();
  cause_.title = model_ + ", its runtime";
  Add("As their files are written, {} and {} agree here. The difference arises in {}: in its "
      "optimisations, or in the kernels that it chooses on this processor.",
      reference_, model_, info.runtime);
}

void Teller::Failure() {
  const bool error =
      evidence_[cause_.cases[0]].judged.confirmed.verdict.kind == Verdict::Kind::kError;
  cause_.title = model_ + (error ? " fails" : " gives NaN or Inf");
  if (error) return Add("Its runtime says: {}", WithRelativePaths(worst_.detail));
  Add("The place is not known, since {}.",
      harness_.models[worst_.model]->info().white_box()
          ? "only its runtime gives the NaN, and our graph does not"
          : "the model is a black box");
}

void Teller::FromOutside() {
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
  cause_.story.push_back(parts);
}

void Tell(const Harness& harness, const Review& review, const std::vector<Evidence>& evidence,
          Cause& cause) {
  Teller(harness, review, evidence, cause).Tell();
}

}  // namespace dxp
