#include "harnesses/models/engines/gpu_engine.h"

#include <ATen/ATen.h>

namespace dxp::inline engines {
namespace {

// The length of the difference, as a share of that of `expected`.
double Error(const Matrix& expected, const Matrix& actual) {
  const at::Tensor wanted = at::tensor(expected.data).nan_to_num(0, 0, 0).to(at::kDouble);
  const auto gap = (at::tensor(actual.data).nan_to_num(0, 0, 0) - wanted).norm().item<double>();
  return gap == 0 ? 0 : gap / wanted.norm().item<double>();
}

}  // namespace

std::unique_ptr<Engine> TryGpu(const GraphEngine& engine, const std::string& device,
                               std::span<const float> probe, const std::string& name,
                               const Messages& messages) try {
  auto on_gpu = std::make_unique<GraphEngine>(engine.On(at::Device(device)));
  const Request request{
      .inputs = {probe, probe}, .taps = Taps::kNeurons, .objectives = {FirstScore(), FirstScore()}};
  const Response expected = engine.Run(request);
  const Response actual = on_gpu->Run(request);
  const double scores = Error(expected.scores, actual.scores);
  const double neurons = Error(expected.neurons, actual.neurons);
  const double gradients = Error(expected.gradients, actual.gradients);
  const std::string errors =
      fmt::format("scores are {:.1e} off the CPU's, neurons {:.1e} and gradients {:.1e}", scores,
                  neurons, gradients);
  // Another order of summing can tip a rounding, and a gradient jumps at a ReLU or a tie in a
  // pooling.
  constexpr double kMostOfGradients = 0.5;
  const double most = engine.graph().approximate ? 0.1 : 1e-3;
  if (scores > most || neurons > most || gradients > kMostOfGradients)
    throw Unsupported("its " + errors);
  messages.info(fmt::format("{} runs on {}, where its {}.", name, device, errors));
  return on_gpu;
} catch (const std::exception& error) {
  messages.warning(
      fmt::format("{} stays on the CPU. On {}, {}.", name, device, FirstLine(error.what())));
  return nullptr;
}

}  // namespace dxp::inline engines
