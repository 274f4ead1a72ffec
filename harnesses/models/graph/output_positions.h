// Tells the outputs that hold an answer for each pixel, token or frame.

#pragma once

#include "harnesses/models/api/model.h"
#include "harnesses/models/graph/outline.h"

namespace dxp::inline graph {

// What an output's positions are of, as far as the input tells.
enum class Medium { kUnknown, kPixels, kTokens, kSound };

// `oracle` is the one that the user names, or "". It settles an output that leaves doubt.
Positions ReadPositions(const OutputInfo& output, const Ending& ending, Medium medium,
                        std::string_view oracle);

}  // namespace dxp::inline graph
