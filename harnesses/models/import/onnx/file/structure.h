// How a file's nodes depend on each other.
#pragma once

#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {

// A node's branches or loop body.
std::vector<const Body*> Subgraphs(const FileNode& node);

// Puts each node after those that feed it, and fills in the captures. Throws BadFile on a cycle.
void SortNodes(Body& body);

// Throws BadFile if a value is never made, a function calls itself, or the model is too deep or
// too large once its functions are written out.
void CheckStructure(const File& file);

// Whether any node is a Loop, whose number of turns the file need not bound.
bool HasLoop(const File& file);

// The nodes that the values in `wanted` need, in running order.
std::vector<const FileNode*> NeededNodes(const Body& body, const Names& wanted);

Names OutputNames(const Body& body);

// The node that makes a value, or null.
const FileNode* Producer(const Body& body, const std::string& value);

}  // namespace dxp::onnx
