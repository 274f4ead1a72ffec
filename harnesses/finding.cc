#include "harnesses/finding.h"

#include <charconv>

#include "corpus/base/text.h"

namespace dxp::inline harnesses {
namespace {

constexpr std::array kFailures = {"crash", "timeout", "oom"};

std::string Spell(int label) { return label == kNoLabel ? "nan" : std::to_string(label); }

std::string Join(const std::string& kind, int seed_label, const std::vector<int>& labels) {
  std::string text = kind + ':' + Spell(seed_label);
  for (size_t i = 0; i < labels.size(); ++i) text += (i == 0 ? ':' : ',') + Spell(labels[i]);
  return text;
}

}  // namespace

std::string Finding::Kind() const {
  return untouched() && !confirmed.layer ? "seed" : ToString(confirmed.verdict.kind);
}

std::string Finding::Bucket() const {
  const bool has_node = (confirmed.layer || confirmed.verdict.kind == Verdict::Kind::kNan) &&
                        !confirmed.detail.empty();
  if (confirmed.other)
    return Join(Kind(), seed.label, confirmed.verdict.labels) +
           ":output=" + confirmed.other->output;
  return Join(Kind(), seed.label, confirmed.verdict.labels) +
         (has_node ? ':' + confirmed.detail : "") + (fatal.empty() ? "" : ':' + fatal);
}

Finding ConfirmSeed(const Harness& harness, const RootPtr& root) {
  Confirmed confirmed = harness.Confirm(root->values);
  return {Untouched(root), harness.oracle->Refer(confirmed.scores), std::move(confirmed)};
}

Finding ConfirmFinding(const Harness& harness, Input input, const Reference* seed) {
  Finding finding{std::move(input)};
  finding.seed = seed != nullptr ? *seed : ConfirmSeed(harness, finding.input.origin.root).seed;
  finding.confirmed = harness.Confirm(finding.input.values, &finding.seed);
  return finding;
}

Finding ConfirmStored(const Harness& harness, Input input, const Reference* seed) {
  Finding finding = ConfirmFinding(harness, std::move(input), seed);
  Confirmed& confirmed = finding.confirmed;
  if (finding.holds()) return finding;
  confirmed.layer = harness.FindLayerFault(finding.input.values);
  if (!confirmed.layer) return finding;
  confirmed.verdict.kind = Verdict::Kind::kLayer;
  confirmed.verdict.margin = INFINITY;
  confirmed.detail = confirmed.layer->node.empty() ? confirmed.layer->layer : confirmed.layer->node;
  return finding;
}

BucketParts::BucketParts(const std::string& bucket) {
  const std::vector<std::string> parts = Split(bucket, ':');
  if (parts.size() < 3) return;
  kind = parts[0];
  for (const std::string& word : Split(parts[2], ',')) {
    int& label = labels.emplace_back(kNoLabel);
    std::from_chars(word.data(), word.data() + word.size(), label);
  }
  rest = fmt::to_string(fmt::join(parts | std::views::drop(3), ":"));
}

std::string ToString(Failure failure) { return kFailures.at(static_cast<size_t>(failure)); }

bool IsFatalBucket(std::string_view bucket) {
  return !bucket.starts_with("nan:") && !bucket.starts_with("layer:") &&
         std::ranges::count(kFailures, bucket.substr(bucket.rfind(':') + 1)) > 0;
}

std::string DisagreementBucket(int seed_label, const std::vector<int>& labels) {
  return Join(ToString(Verdict::Kind::kDisagreement), seed_label, labels);
}

std::string Outputs(std::span<const float> scores) {
  constexpr size_t kShown = 4;
  return fmt::format("{:.4g}{}", fmt::join(scores.first(std::min(kShown, scores.size())), " "),
                     scores.size() > kShown ? " ..." : "");
}

std::string Describe(const Confirmed& confirmed, const Harness& harness) {
  const Verdict& verdict = confirmed.verdict;
  if (confirmed.other && !confirmed.other->words.empty()) return confirmed.other->words;
  if (const auto& fault = confirmed.layer) {
    return fmt::format("the answers agree, but {} computes something else in {}{}",
                       harness.models[fault->model]->info().name, fault->layer,
                       fault->node.empty() ? "" : ", at " + fault->node);
  }
  const bool error = verdict.kind == Verdict::Kind::kError;
  std::vector<std::string> answers = harness.Answers(confirmed);
  for (size_t model = 0; model < harness.models.size(); ++model) {
    const std::string failure = error ? " fails" : " gives NaN or Inf";
    answers[model] = harness.models[model]->info().name +
                     (verdict.labels[model] == kNoLabel ? failure : " says " + answers[model]);
  }
  std::string text = fmt::to_string(fmt::join(answers, ", "));
  if (!confirmed.detail.empty()) {
    return fmt::format("{} ({}{})", text, error ? "" : "first in ", confirmed.detail);
  }
  if (verdict.kind == Verdict::Kind::kAgreement || std::isinf(verdict.margin)) return text;
  return fmt::format("{} (margin {:.3f})", text, verdict.margin);
}

}  // namespace dxp::inline harnesses
