// Budgets are measured from the root seed, so every input carries its root with it, in memory and
// in its file.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "corpus/base/space.h"

namespace dxp::inline base {

// An untouched seed.
struct Root {
  Values values;
  std::string name;  // Its file's name, with `#row` for a data set.
  uint64_t hash = 0;
  std::string text;  // What a codec needs beside the values to write the seed back exactly.
};

using RootPtr = std::shared_ptr<const Root>;

RootPtr MakeRoot(Values values, std::string name);

// The constraint that a lineage stays in.
struct Rule {
  std::string constraint = "none";  // "none" for the root itself.
  std::map<std::string, double> bounds;
  std::vector<int> parameters;  // Chosen once for the lineage, such as a rectangle's corner.
};

struct Origin {
  RootPtr root;
  Rule rule;
};

struct Input {
  Values values;
  Origin origin;
};

using InputPtr = std::shared_ptr<const Input>;

// The seed itself, as an input.
inline Input Untouched(const RootPtr& root) { return {root->values, {root}}; }

// The hash of the values. For an untouched seed, it is the seed's hash.
uint64_t InputHash(const Input& input);

}  // namespace dxp::inline base
