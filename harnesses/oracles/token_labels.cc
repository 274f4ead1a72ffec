// Two models disagree if, at some position, each prefers its own label or next token to the other's
// by the margin. Their labels are those at the position with the widest margin. A vocabulary would
// give each finding a bucket of its own, so there a model's label is the first model that it
// agrees with.

#include <set>

#include "corpus/base/text.h"
#include "harnesses/oracles/built_in.h"
#include "harnesses/oracles/sequence.h"

namespace dxp::inline oracles {
namespace {

class TokenLabels : public Oracle {
 public:
  explicit TokenLabels(OracleSpec spec) : spec_(std::move(spec)) {}

  Reads reads() const override { return Reads::kOutputs; }

  std::string Describe() const override {
    return fmt::format("two models give different labels at some position, each by a margin of {}",
                       spec_.min_margin);
  }

  float min_margin() const override { return spec_.min_margin; }

  std::vector<std::string> Answers(const Matrix& scores) const override {
    const std::vector<Sequence> models = SequencesOf(scores, spec_.positions);
    const Dispute dispute = Widest(models);
    std::vector<std::string> answers;
    for (const int label : LabelsAt(scores, dispute.position)) {
      answers.push_back(fmt::format(
          "{} at position {}",
          spec_.names.empty() ? NameIn(spec_, label) : fmt::format("{:?}", NameIn(spec_, label)),
          dispute.position));
    }
    if (dispute.count > 1)
      answers.back() += " and differs at " + Count(dispute.count - 1, "more position");
    return answers;
  }

  Pressure Press(const Matrix& scores, const Reference& /*seed*/) const override {
    const std::vector<Sequence> models = SequencesOf(scores, spec_.positions);
    const Dispute dispute = Widest(models);
    Pressure pressure{std::max(dispute.margin, -100.0F) - spec_.min_margin,
                      Matrix(scores.rows(), scores.columns)};
    const Sequence& pushed = models[dispute.model];
    pressure.slopes[dispute.model][pushed.Place(dispute.position, dispute.down)] = -1;
    pressure.slopes[dispute.model][pushed.Place(dispute.position, dispute.up)] = 1;
    return pressure;
  }

 private:
  // The position that is nearest to a finding, and the move of one model that brings it nearer.
  struct Dispute {
    float margin = -INFINITY;
    size_t position = 0;
    size_t model = 0;
    int up = 0;
    int down = 0;
    size_t count = 0;  // The positions that are findings.
  };

  Dispute Widest(const std::vector<Sequence>& models) const {
    Dispute widest;
    std::set<size_t> differing;
    for (size_t second = 0; second < models.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        // Zeros that only one model gives are no padding.
        const auto [left, right] =
            std::ranges::mismatch(models[first].steps(), models[second].steps(), {},
                                  &Sequence::Step::position, &Sequence::Step::position);
        const size_t steps = left - models[first].steps().begin();
        for (const auto& [model, step] : {std::pair(first, left), {second, right}}) {
          if (step == models[model].steps().end()) continue;
          const float margin = models[model].Lead(*step, step->second) + spec_.min_margin;
          differing.insert(step->position);
          if (margin > widest.margin)
            widest = {margin, step->position, model, step->best, step->second};
        }
        for (size_t i = 0; i < steps; ++i) {
          const Sequence::Step& a = models[first].steps()[i];
          const Sequence::Step& b = models[second].steps()[i];
          const bool same = a.best == b.best;
          const float lead_a = models[first].Lead(a, same ? a.second : b.best);
          const float lead_b = models[second].Lead(b, same ? b.second : a.best);
          const float margin = std::min(lead_a, lead_b) * (same ? -1.0F : 1.0F);
          if (Reaches(margin, spec_.min_margin)) differing.insert(a.position);
          if (margin <= widest.margin) continue;
          const auto& [own, other] = lead_a < lead_b ? std::tie(a, b) : std::tie(b, a);
          widest = {margin, a.position, lead_a < lead_b ? first : second,
                    same ? own.second : own.best, same ? own.best : other.best};
        }
      }
    }
    widest.count = differing.size();
    return widest;
  }

  std::vector<int> LabelsAt(const Matrix& scores, size_t position) const {
    const size_t width = spec_.positions.width;
    std::vector<int> labels(scores.rows());
    for (size_t model = 0; model < labels.size(); ++model)
      labels[model] = LabelOf(scores[model].subspan(position * width, width));
    return labels;
  }

  Verdict Compare(const Matrix& scores, const Reference& /*seed*/) const override {
    constexpr int64_t kMostClasses = 100;
    const Dispute dispute = Widest(SequencesOf(scores, spec_.positions));
    if (dispute.margin <= 0) return {.labels = std::vector<int>(scores.rows())};
    const std::vector<int> labels = LabelsAt(scores, dispute.position);
    Verdict verdict{dispute.count > 0 ? Verdict::Kind::kDisagreement : Verdict::Kind::kTie, labels,
                    dispute.margin};
    for (int& label : verdict.labels) {
      if (spec_.positions.width > kMostClasses)
        label = std::ranges::find(labels, label) - labels.begin();
    }
    return verdict;
  }

  OracleSpec spec_;
};

}  // namespace

std::unique_ptr<Oracle> MakeTokenLabels(const OracleSpec& spec) {
  return std::make_unique<TokenLabels>(spec);
}

}  // namespace dxp::inline oracles
