#pragma once

// What a finding may depend on besides its input. Quantised models answer differently on another
// processor, or with another version or options of their runtime.

#include "corpus/json.h"
#include "harnesses/harness.h"

namespace dxp {

// The fields `min_margin`, `oracle`, `cpu` and `models` of a line of findings.jsonl.
Json Provenance(const Harness& harness);

// Whether both name the same files with the same runtime options, in the same order.
bool SameModels(const Json& then, const Json& now);

// "a.onnx, b.onnx"
std::string ModelNames(const Json& provenance);

// What differs, a phrase each.
std::vector<std::string> Changes(const Json& then, const Json& now);

}  // namespace dxp
