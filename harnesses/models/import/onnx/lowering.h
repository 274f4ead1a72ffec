#pragma once

#include <string>
#include <vector>

#include "corpus/base/space.h"
#include "harnesses/models/graph/graph.h"
#include "harnesses/models/import/onnx/ports.h"

namespace dxp::onnx {

// Throws an Unsupported that names every operator that the values in `wanted` need and we lack.
void RequireOperators(const File& file, const Names& wanted);

// Our graph from the fuzzed input to the judged output. Throws Unsupported or BadFile.
Graph LowerFile(const File& file, const Ports& ports);

// The same to every output of real numbers that we can compute, if there are several.
std::optional<Graph> LowerWholeFile(const File& file, const Ports& ports);

}  // namespace dxp::onnx
