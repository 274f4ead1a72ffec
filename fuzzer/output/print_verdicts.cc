#include "fuzzer/output/print_verdicts.h"

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"

namespace dxp::output {
namespace {

void PrintVerdict(const state::ModelVerdict& verdict, const Path& folder) {
  TellListener("verdict", verdict);
  Say("VERDICT: {} {}", verdict.model, ToString(verdict.word));
  Say("  {}", verdict.sentence);
  if (verdict.seeds > 0) {
    const auto [low, high] = verdict.Agreement();
    const size_t kept = verdict.seeds - verdict.changed;
    PrintRow("Agreement", fmt::format("{} of {} ({}; {:.1f} to {:.1f}% with 95% confidence)",
                                      Grouped(kept), Count(verdict.seeds, "untouched seed"),
                                      Percent(kept, verdict.seeds), 100 * low, 100 * high));
    if (verdict.too_few_seeds)
      PrintRow("", "the seeds are too few to be sure on which side of -max_changed it lies");
  }
  if (verdict.labelled > 0) {
    PrintRow("Accuracy",
             fmt::format("{} on {}; the reference has {}", Percent(verdict.right, verdict.labelled),
                         Count(verdict.labelled, "labelled seed"),
                         Percent(verdict.reference_right, verdict.labelled)));
  }
  for (const state::VerdictCause& cause : verdict.causes) {
    Say("CAUSE: {}", cause.Place());
    Say("  {}", cause.words);
    if (!cause.artifact.empty()) PrintRow("Shown by", folder / cause.artifact);
  }
}

}  // namespace

void PrintVerdicts(const state::Verdicts& verdicts, const Path& folder) {
  for (const state::ModelVerdict& verdict : verdicts) {
    PrintVerdict(verdict, folder);
    Say("");
  }
}

void PrintFatalVerdicts(const std::vector<ModelSpec>& models, const std::string& bucket,
                        const std::string& answers) {
  const std::vector<int> labels = BucketParts(bucket).labels;
  for (size_t model = 1; model < models.size(); ++model) {
    state::ModelVerdict verdict{
        .model = models[model].name,
        .sentence = "Too little was checked to say, since the process ended."};
    if (labels.size() == models.size() && (labels[0] == kNoLabel || labels[model] == kNoLabel)) {
      verdict.word = state::VerdictWord::kFaulty;
      verdict.sentence = "A runtime crashes, hangs or uses up the memory on an input.";
      verdict.causes.push_back({{.words = answers},
                                state::VerdictCause::Kind::kFailure,
                                models[labels[model] == kNoLabel ? model : 0].name});
    }
    PrintVerdict(verdict, "");
  }
}

std::string HeadlineOf(const analysis::Review& review) {
  if (review.verdicts.empty()) return review.summary;
  std::vector<std::string> phrases;
  for (const state::ModelVerdict& verdict : review.verdicts) {
    phrases.push_back(fmt::format("{} {}{}", verdict.model,
                                  verdict.word == state::VerdictWord::kAgrees ? "" : "is ",
                                  ToString(verdict.word)));
  }
  return fmt::format("{}.", fmt::join(phrases, "; "));
}

}  // namespace dxp::output
