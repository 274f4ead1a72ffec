// Decides from the models' scores on one input whether that input is a finding.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harnesses/models/model.h"

namespace dxp {

inline constexpr int kNoLabel = -1;  // The model failed, or gave NaN or Inf.

struct Verdict {
  enum class Kind {
    kAgreement,
    kTie,  // The labels differ, but by less than the least margin.
    kDisagreement,
    kNan,
    kError,
  };

  Kind kind = Kind::kAgreement;
  std::vector<int> labels;  // One for each model.
  float margin = 0;         // Infinite for kNan and kError.

  bool is_finding() const { return kind != Kind::kAgreement && kind != Kind::kTie; }
};

// As findings.jsonl spells it.
std::string ToString(Verdict::Kind kind);

// Immutable, so it may be used from several threads.
class Oracle {
 public:
  virtual ~Oracle() = default;

  // `scores` has a row for each model.
  virtual Verdict Judge(const Matrix& scores) const = 0;

  virtual float min_margin() const = 0;
};

// Two models disagree if each prefers its own label to the other's by `min_margin`.
std::unique_ptr<Oracle> MakeTopOneOracle(float min_margin);

// The first of the largest scores, or kNoLabel if any is not finite.
int LabelOf(std::span<const float> scores);

// By how much `label` leads the best other class; negative if it trails. NaN if there is no label.
float LeadOf(std::span<const float> scores, int label);

}  // namespace dxp
