// Judges layers on made-up operands. A layer is affine, so what holds for zeros and for a few
// values at a time holds for every input. With so few terms in each sum, the hard bound is tight.
#pragma once

#include "harnesses/models/api/twin_check.h"
#include "harnesses/models/verdict/layer_pairs.h"
#include "harnesses/models/verdict/weights.h"

namespace dxp::verdict {

struct ProbedLayer : LayerPair {
  LayerError error;
  std::optional<Fault> fault;
  bool constants_differ = false;  // Whether the fault lies in numbers that training could change.
  bool reordered = false;
};

// Chooses how to draw each layer, allows for equalised channels and corrected biases, and says what
// is wrong with the layers that still fail.
std::vector<ProbedLayer> ProbeLayers(const Subjects& subjects, const Pairing& pairing,
                                     const Messages& messages);

}  // namespace dxp::verdict
