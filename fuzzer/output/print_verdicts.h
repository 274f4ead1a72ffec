#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// For each, a `VERDICT:` line, its sentence, a `CAUSE:` line for each cause, and the figures of the
// seeds. The causes' files lie in `folder`.
void PrintVerdicts(const state::Verdicts& verdicts, const Path& folder);

// For a run that ends because a runtime died of an input, which has this bucket.
void PrintFatalVerdicts(const std::vector<ModelSpec>& models, const std::string& bucket,
                        const std::string& answers);

// "int8.onnx is healthy; pruned.onnx is different." Without verdicts, the review's summary.
std::string HeadlineOf(const analysis::Review& review);

}  // namespace dxp::output
