// Many exports fix the batch at 1, also inside reshapes, and dynamic quantisation lets an input
// depend on its batch-mates. So batching is tried, and kept only if it changes nothing.
#pragma once

#include <vector>

#include "harnesses/models/graph/layers.h"

namespace dxp {

enum class Batching {
  kNative,
  kWidened,  // With Call::widen set.
  kOneByOne,
};

// `inputs` holds several different inputs as the graph takes them, `rows` of them. Sets the batch
// axes of the layers' taps.
Batching ChooseBatching(const Graph& graph, const at::Tensor& inputs, int64_t rows,
                        std::vector<TappedLayer>& layers);

}  // namespace dxp
