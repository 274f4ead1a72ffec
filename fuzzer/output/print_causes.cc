
#include "fuzzer/output/print_causes.h"

#include <cmath>

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"

namespace dxp::output {
namespace {

std::string Answers(const analysis::Review& review, const analysis::Case& one) {
  std::vector<std::string> answers;
  for (size_t model = 0; model < review.models.size(); ++model) {
    const analysis::Reply& reply = one.replies[model];
    std::string answer = review.has_classes ? std::to_string(reply.label) : Outputs(reply.outputs);
    if (reply.label == kNoLabel) {
      answer = "nothing";
    } else if (review.has_classes && !review.class_names.empty()) {
      answer += " (" + review.class_names[reply.label] + ")";
    }
    answers.push_back(review.models[model] + " says " + answer);
  }
  return fmt::to_string(fmt::join(answers, ", "));
}

void PrintCause(const analysis::Review& review, const analysis::Cause& cause) {
  // The verdict has had the line for a cause of its own.
  const auto names_it = [&](const state::VerdictCause& one) {
    return one.model == cause.model && one.layer == cause.layer;
  };
  const auto is_said = [&](const state::ModelVerdict& verdict) {
    return std::ranges::any_of(verdict.causes, names_it);
  };
  if (std::ranges::none_of(review.verdicts, is_said)) {
    Say("CAUSE: {}",
        state::VerdictCause{{cause.layer, cause.neuron, cause.node}, {}, cause.model}.Place());
  }
  if (!cause.keep_in_float.empty()) Say("KEEP_FLOAT: {}", fmt::join(cause.keep_in_float, ","));
  Say("  {}: {} on {} in {}{}.", cause.title, Count(cause.cases.size(), "finding"),
      Count(cause.seeds, "seed"), Count(cause.buckets, "bucket"),
      std::isinf(cause.margin) ? "" : fmt::format(", with a margin of up to {:.3f}", cause.margin));
  for (const std::string& sentence : cause.explanation) Say("  {}", sentence);
  if (cause.labelled > 0) {
    std::vector<std::string> wrong;
    wrong.reserve(review.models.size());
    for (size_t model = 0; model < review.models.size(); ++model)
      wrong.push_back(fmt::format("{} on {}", review.models[model], Grouped(cause.wrong[model])));
    Say("  Wrong, of {} with a true label: {}.", Grouped(cause.labelled), fmt::join(wrong, ", "));
  }
  const analysis::Case& worst = review.cases[cause.cases[0]];
  Say("  Worst: {}, from {} ({}): {}.", worst.file.string(), worst.seed, worst.change,
      Answers(review, worst));
}

}  // namespace

void PrintCauses(const analysis::Review& review) {
  Say("");
  Say("{}", review.summary);
  if (review.gone > 0 && !review.cases.empty())
    Say("On {} more the models now agree.", Grouped(review.gone));
  const Noise& noise = review.noise;
  if (noise.seeds > 0 && review.models.size() > 1) {
    Say("Ordinary noise: on {}, the gap between the models' scores is {:.3g}{}.",
        Count(noise.seeds, "untouched seed"), noise.median,
        noise.seeds > 1
            ? fmt::format(" at the median, and {:.3g} at the 99th percentile", noise.high)
            : "");
  }
  for (const analysis::Cause& cause : review.causes) {
    Say("");
    PrintCause(review, cause);
  }
}

}  // namespace dxp::output
