// Mutations that keep a file's syntax, so that a mutant gets past it to the code that trusts the
// content. Each gives the bytes back as they were if it finds nothing to change.
#pragma once

#include <string>

#include "corpus/base/random.h"

namespace dxp::fuzz {

// Changes one value of the JSON object that ends some line.
std::string MutateJson(std::string text, Rng& rng);

// Changes, drops or repeats one field of a protocol buffer, at any depth.
std::string MutateProtobuf(std::string message, Rng& rng);

}  // namespace dxp::fuzz
