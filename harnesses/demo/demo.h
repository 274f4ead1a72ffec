#pragma once

// Small models and seeds that are built into the program.

#include "corpus/base/files.h"

namespace dxp::inline demo {

struct DemoFiles {
  std::vector<Path> models;
  Path seeds;
};

// Writes what is missing from the folder. Throws an InputError if another file is in the way.
DemoFiles LayOutDemo(const Path& folder);

}  // namespace dxp::inline demo
