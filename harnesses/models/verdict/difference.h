// Finds the node at which two graphs part, given an input on which they do, and says how it
// differs.
#pragma once

#include "harnesses/models/verdict/layer_pairs.h"

namespace dxp::verdict {

// "Pad (mode edge)"
std::string DescribeNode(const Node& node);

// A sentence on the attributes in which two nodes of one operator differ, or "".
std::string DescribeAttributes(const Node& reference, const Node& twin);

// Whether most normalisations have other constants, or one has lost the scales of several channels.
bool NormalizationsWereTrained(const Subjects& subjects);

// The nodes of one graph that lead to a checkpoint, in running order, with their values.
struct Stretch {
  Pass& pass;
  const std::vector<size_t>& nodes;
  ValueId end = kNoValue;
};

struct Difference {
  const Node* in_reference = nullptr;  // Either may be null.
  const Node* in_twin = nullptr;
  std::string words;  // Empty if no node is to blame.
  std::optional<int> neuron;
  bool deliberate = false;
  bool resized = false;  // Whether the graphs have layers of other sizes here.
};

// Both passes have bounds, and were given the same values.
Difference FindDifference(const Stretch& reference, const Stretch& twin);

}  // namespace dxp::verdict
