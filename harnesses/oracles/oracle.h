#pragma once

// Decides from the models' scores on one input whether that input is a finding.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/matrix.h"
#include "harnesses/models/api/positions.h"

namespace dxp::inline oracles {

inline constexpr int kNoLabel = -1;  // The model failed, or gave NaN or Inf.

struct Verdict {
  enum class Kind {
    kAgreement,
    kTie,  // The labels differ, but by less than the least margin.
    kDisagreement,
    kNan,
    kError,
    kLayer,  // The answers agree, but a layer of a twin computes something else.
  };
  Kind kind = Kind::kAgreement;
  // One for each model; with the seed's label they make the bucket. Where there are no classes,
  // they are small numbers that sort findings into kinds.
  std::vector<int> labels;
  float margin = 0;  // Infinite for kNan and kError.

  bool is_finding() const { return kind != Kind::kAgreement && kind != Kind::kTie; }
};

// As findings.jsonl spells it.
std::string ToString(Verdict::Kind kind);

// What the models say about an untouched seed, as far as the oracle wants to remember it.
struct Reference {
  int label = 0;
  std::vector<float> outputs;
};

// What guides a search toward a finding.
struct Pressure {
  float nearness = 0;  // 0 where findings begin, and below that before; about -1 is near.
  Matrix slopes;       // Which way each model's scores should move. Empty if that is not known.
};

// Immutable, so it may be used from several threads. `scores` has a row for each model.
class Oracle {
 public:
  enum class Reads {
    kLabels,   // Log-probabilities; findings lie where a model gives up the seed's label.
    kClasses,  // Log-probabilities.
    kOutputs,  // The outputs as they are.
  };

  virtual ~Oracle() = default;

  virtual Reads reads() const = 0;

  // What is a finding, in words.
  virtual std::string Describe() const = 0;

  // The margin that a finding needs.
  virtual float min_margin() const = 0;

  // What each model says, in words, where that is neither one class nor a few numbers. Else there
  // are none. The scores are finite.
  virtual std::vector<std::string> Answers(const Matrix& /*scores*/) const { return {}; }

  // By default, the label that most models give, or 0 if there are no classes.
  virtual Reference Refer(const Matrix& scores) const;

  // NaN or Inf in any score is a finding under every oracle.
  Verdict Judge(const Matrix& scores, const Reference& seed) const;
  Verdict JudgeSeed(const Matrix& scores) const { return Judge(scores, Refer(scores)); }

  // The scores are finite. By default, it comes from the margin alone.
  virtual Pressure Press(const Matrix& scores, const Reference& seed) const;

 protected:
  // The scores are finite.
  virtual Verdict Compare(const Matrix& scores, const Reference& seed) const = 0;
};

struct OracleSpec {
  std::string name = "top1";
  float min_margin = 0.1F;
  std::optional<double> tolerance;
  int top_k = 5;
  bool chosen = false;  // If the user names no oracle, outputs without classes get `relative`.
  float noise = 0;      // For `relative`: the length of a difference that is never a finding.

  std::optional<double> confidence;  // For `boxes` and `mask`: the probability that counts.
  // These come from the models.
  Positions positions;
  std::vector<std::string> names;  // Of the classes, tokens or letters; may be empty.

  bool is_open() const { return !chosen && name == "top1"; }
};

using OracleFactory = std::function<std::unique_ptr<Oracle>(const OracleSpec&)>;

// Adds a choice for -oracle. It must come before the flags are parsed.
void RegisterOracle(const std::string& name, OracleFactory make);
std::vector<std::string> OracleNames();

// The name is one of OracleNames.
std::unique_ptr<Oracle> MakeOracle(const OracleSpec& spec);

// The first of the largest scores, or kNoLabel if any is not finite.
int LabelOf(std::span<const float> scores);
std::vector<int> LabelsOf(const Matrix& scores);

// By how much `label` leads the best other class; negative if it trails. NaN if there is no label,
// or no other class.
float LeadOf(std::span<const float> scores, int label);

// Whether the scores may be given to Oracle::Press.
inline bool AllFinite(const Matrix& scores) { return LabelOf(scores.data) != kNoLabel; }

}  // namespace dxp::inline oracles
