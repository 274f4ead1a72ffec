#pragma once

// One finding as its log line and its file tell it, with no model or harness at hand.

#include "fuzzer/review/review.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {

// `flags` go into the replay command. Throws an InputError if a field has the wrong type.
Case CaseOf(const Logged& logged, size_t models, const std::vector<std::string>& flags);

struct Opened {
  Input input;
  Space space;
};

// Reads an image or a tensor with its seed. Throws an InputError.
Opened OpenArtifact(const Path& file);

// Sets `change` and `distance`.
void Measure(const Opened& opened, Case& one);

}  // namespace dxp
