// Tells what each output of a model holds. The answer comes from the file and from fixed inputs,
// so that a campaign and a replay of one of its findings read the model alike.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "harnesses/models/api/model.h"
#include "harnesses/models/graph/outline.h"
#include "harnesses/models/graph/output_positions.h"
#include "harnesses/models/graph/runtime.h"

namespace dxp::inline graph {

// What speaks for reading an output as class scores, from least to most.
enum class ClassEvidence { kAgainst, kNone, kFor };

// `shape` is that for one input; sizes below 0 are not known.
ClassEvidence WeighOutput(std::string_view name, const Shape& shape = {},
                          const Ending& ending = {});

// What is known about a model beside its answers.
struct OutputContext {
  std::vector<Ending> endings;
  bool rounds = false;       // Whether it is known to compute in less than float32.
  bool inputs_vary = false;  // In size, so that outputs may follow them.
  Medium medium = Medium::kUnknown;
  std::string oracle;  // The one that the user names, if any.
};

// `on_seeds` has at least one answer. `on_fixed` gives the answers to inputs that are the same in
// every campaign; it is called only for what the file leaves open.
std::vector<OutputInfo> ReadOutputs(const OutputContext& context,
                                    const std::vector<Returned>& on_seeds,
                                    const std::function<const std::vector<Returned>&()>& on_fixed);

}  // namespace dxp::inline graph
