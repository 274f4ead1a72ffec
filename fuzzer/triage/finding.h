#pragma once

#include "corpus/base/input.h"
#include "harnesses/harness.h"

namespace dxp {

// An input on which the runtimes confirm that the models differ.
struct Finding {
  Input input;
  int seed_label = 0;
  Confirmed confirmed;
  std::string fatal;  // "crash", "timeout" or "oom", if it ends the process that runs it.

  // Whether it is a seed on which the models differ as it is.
  bool untouched() const { return input.origin.rule.constraint == "none"; }

  // As findings.jsonl spells it.
  std::string Kind() const;

  // "disagreement:7:7,7,2" is the kind, the seed's label and each model's label. A NaN adds its
  // node, and a finding in another output than the main one adds ":output=NAME".
  std::string Bucket() const;
};

// Judges an input and its seed in the runtimes. The verdict says whether it is a finding at all.
Finding JudgeInput(const Harness& harness, Input input);

// The bucket of a mutant on which the models give these labels.
std::string DisagreementBucket(int seed_label, const std::vector<int>& labels);

// The first few of a model's outputs.
std::string Outputs(std::span<const float> scores);

// "a.onnx says 7, b.onnx says 2 (margin 3.14)"
std::string Describe(const Confirmed& confirmed, const Harness& harness);

}  // namespace dxp
