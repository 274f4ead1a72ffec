// The answer to "can I ship this model?", for each model but the first. docs/verdict.md says what
// the words mean, and docs/formats.md lists the stored fields.
#pragma once

#include "corpus/base/json.h"
#include "harnesses/finding.h"

namespace dxp::state {

// From the least known to the worst.
enum class VerdictWord { kUnknown, kHealthy, kAgrees, kLossy, kDifferent, kFaulty };

std::string ToString(VerdictWord word);

struct VerdictCause : Fault {
  enum class Kind {
    kNode,     // It computes something else on some inputs.
    kLayer,    // Its weights or settings are wrong, whatever the input.
    kLoss,     // Its number format loses too much.
    kRuntime,  // The file is sound.
    kShape,    // It shows only in a batch, or on seeds of another size.
    kFailure,  // NaN, an error, a crash or state.
  };

  Kind kind = Kind::kNode;
  std::string model;     // The twin, or the reference if that is what goes wrong.
  std::string artifact;  // The name of a file that shows it, if there is one.

  // "MODEL LAYER[ neuron N][ node NAME]"
  std::string Place() const;
};

struct ModelVerdict {
  struct Layer {
    std::string name;
    LayerError error;
    float lost = 0;  // The share of its values that rounding and clipping cost on a typical seed.
  };

  std::string model;
  VerdictWord word = VerdictWord::kUnknown;
  std::string sentence;
  std::vector<VerdictCause> causes;
  std::vector<Layer> layers;  // Empty if the models were not compared layer by layer.
  bool flips_pass = false;    // Whether its changed answers are put down to rounding.

  // Of the untouched seeds.
  size_t seeds = 0;
  size_t changed = 0;
  bool too_few_seeds = false;  // To tell on which side of -max_changed the true share lies.
  size_t labelled = 0;
  size_t right = 0;
  size_t reference_right = 0;

  bool fails() const { return word >= VerdictWord::kLossy; }

  // The share of seeds that keep their answer: Wilson's interval for 95% confidence.
  Interval Agreement() const;
};

using Verdicts = std::vector<ModelVerdict>;

// NOLINTBEGIN(readability-identifier-naming): the JSON library's names.
void to_json(Json& json, const ModelVerdict& verdict);
void from_json(const Json& json, ModelVerdict& verdict);
// NOLINTEND(readability-identifier-naming)

// Takes in what another process has found out about the same models.
void JoinVerdicts(const Verdicts& more, Verdicts& verdicts);

bool AnyUnknown(const Verdicts& verdicts);

// Whether the findings of a bucket are only the rounding of healthy twins.
bool IsRounding(const std::string& bucket, const Verdicts& verdicts);

}  // namespace dxp::state
