#pragma once

// What a finding may depend on besides its input. Quantised models answer differently on another
// processor, or with another version or options of their runtime.

#include "corpus/base/json.h"
#include "harnesses/harness.h"

namespace dxp::state {

// The fields `min_margin`, `oracle`, `cpu` and `models` of a line of findings.jsonl.
Json Provenance(const Harness& harness);

// Whether both name the same files with the same runtime options, in the same order.
bool SameModels(const Json& then, const Json& now);

// "a.onnx, b.onnx"
std::string ModelNames(const Json& provenance);

// Whether one entry of `models` was logged by version 0.2.0, whose resize did not round.
bool IsUnrounded(const Json& model);

// Each of the following lists what differs, a phrase each, and covers the one before it.

// How two entries of `models` prepare the input and read the output.
std::vector<std::string> SettingChanges(const Json& then, const Json& now);

// What counts as a finding.
std::vector<std::string> RuleChanges(const Json& then, const Json& now);

// Also the files, the runtimes and the processor.
std::vector<std::string> Changes(const Json& then, const Json& now);

// Of all that RuleChanges compares.
std::string RuleHash(const Json& provenance);

}  // namespace dxp::state
