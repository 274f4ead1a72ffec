// Findings, and their confirmation. The search, replay, the gate, the minimiser, triage and
// libFuzzer all ask ConfirmFinding, which runs the untouched models in their own runtimes.
#pragma once

#include "corpus/base/input.h"
#include "harnesses/harness.h"

namespace dxp::inline harnesses {

// How a runtime can end the process that it runs in.
enum class Failure { kCrash, kTimeout, kMemory };

// "crash", "timeout" or "oom", as at the end of a bucket.
std::string ToString(Failure failure);

// Whether a finding of this bucket ends any process that runs it.
bool IsFatalBucket(std::string_view bucket);

// An input, and what the runtimes say about it.
struct Finding {
  Input input;
  Reference seed;  // What the oracle remembers of the untouched seed.
  Confirmed confirmed;
  std::string fatal;  // "crash", "timeout" or "oom", if it ends the process that runs it.

  // Whether the models do differ on it.
  bool holds() const { return confirmed.verdict.is_finding(); }

  // Whether it is a seed on which the models differ as it is.
  bool untouched() const { return input.origin.rule.constraint == "none"; }

  // As findings.jsonl spells it.
  std::string Kind() const;

  // "disagreement:7:7,7,2" is the kind, the seed's label and each model's label. A NaN or a layer
  // adds its node, and a finding in another output than the main one adds ":output=NAME".
  std::string Bucket() const;
};

// Runs every model on an untouched seed.
Finding ConfirmSeed(const Harness& harness, const RootPtr& root);

// Runs every model on an input. Unless `seed` is given, they run on the input's seed first.
Finding ConfirmFinding(const Harness& harness, Input input, const Reference* seed = nullptr);

// For a stored input. It also holds if the answers agree but the input shows a fault in a layer.
Finding ConfirmStored(const Harness& harness, Input input, const Reference* seed = nullptr);

// A bucket's name, taken apart.
struct BucketParts {
  explicit BucketParts(const std::string& bucket);

  std::string kind;
  std::vector<int> labels;  // One for each model.
  std::string rest;         // A node, "output=NAME" or a Failure, if there is one.

  bool has_failure() const { return std::ranges::count(labels, kNoLabel) > 0; }
};

// The bucket of a mutant on which the models give these labels.
std::string DisagreementBucket(int seed_label, const std::vector<int>& labels);

// The first few of a model's outputs.
std::string Outputs(std::span<const float> scores);

// "a.onnx says 7, b.onnx says 2 (margin 3.14)"
std::string Describe(const Confirmed& confirmed, const Harness& harness);

}  // namespace dxp::inline harnesses
