#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harnesses/models/graph/graph.h"
#include "harnesses/models/outline.h"
#include "harnesses/models/runtime.h"
#include "harnesses/models/spec.h"

namespace dxp {

// What an importer makes of a model file, whatever its format.
struct ImportedModel {
  Port port;
  uint64_t hash = 0;
  std::unique_ptr<Runtime> runtime;
  std::optional<Graph> graph;
  std::string black_box_reason;  // Why there is no graph: "we lack the operator Foo".
  std::vector<Ending> endings;   // For each output; empty if the file shows no operators.
};

}  // namespace dxp
