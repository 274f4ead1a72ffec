#include "harnesses/models/chain/choice.h"

#include <ATen/ATen.h>

#include "harnesses/models/chain/chain_engine.h"
#include "harnesses/models/scores.h"

namespace dxp {

std::unique_ptr<ChainEngine> TryChain(const GraphEngine& graph, const Preprocessor& preprocessor,
                                      const at::Tensor& probes) {
  Request request{.taps = Taps::kNeurons};
  for (const at::Tensor& probe : probes.unbind())
    request.inputs.emplace_back(probe.data_ptr<float>(), probe.numel());
  std::optional<Chain> chain = PlanChain(graph, preprocessor, request.inputs[0]);
  if (!chain) return nullptr;
  auto engine = std::make_unique<ChainEngine>(std::move(*chain));
  const Response expected = graph.Run(request);
  const Response actual = engine->Run(request);
  // Another order of summing can tip a rounding.
  const double tolerance = graph.graph().approximate ? 5e-2 : 1e-4;
  for (Matrix Response::* field : {&Response::scores, &Response::neurons}) {
    if (!Agree(at::tensor((expected.*field).data), at::tensor((actual.*field).data), tolerance))
      return nullptr;
  }
  return engine;
}

}  // namespace dxp
