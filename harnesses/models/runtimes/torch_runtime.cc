#include "harnesses/models/runtimes/torch_runtime.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "corpus/base/error.h"

namespace dxp::inline runtimes {
namespace {

Outline OutlineGraph(const Graph& graph) {
  Outline outline{.input = graph.input};
  for (const Node& node : graph.nodes)
    outline.steps.push_back({node.op, node.inputs, node.outputs});
  return outline;
}

}  // namespace

void TorchRuntime::LowerAs(const at::Tensor& example, at::ScalarType type,
                           ImportedModel& model) const {
  const at::NoGradGuard no_gradients;
  try {
    pytorch::Recorder recorder;
    const Tensors outputs = Record(recorder, recorder.Input(example.contiguous(), type));
    const Outline outline =
        OutlineGraph(model.graph.emplace(recorder.Finish(outputs.values, outputs.main)));
    std::vector<ValueId> real;
    for (const c10::IValue& output : outputs.values) {
      const pytorch::SymbolPtr symbol = pytorch::AsSymbol(output);
      model.endings.push_back(symbol ? ReadEnding(outline, symbol->id) : Ending());
      const bool is_real =
          symbol && symbol->value.isTensor() && symbol->value.toTensor().is_floating_point();
      real.push_back(is_real || real.size() == outputs.main ? symbol->id : kNoValue);
    }
    if (std::ssize(real) - std::ranges::count(real, kNoValue) > 1)
      JoinOutputs(model.whole_graph.emplace(*model.graph), real);
  } catch (const OverLimit&) {
    throw;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw Unsupported(FirstLine(error.what()));
  }
}

void TorchRuntime::Lower(const at::Tensor& example, ImportedModel& model) const {
  // Whole numbers have no gradient, so they are carried as floats unless the model indexes by them.
  if (!at::isFloatingType(input_type_)) {
    try {
      LowerAs(example, at::kFloat, model);
      return;
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the next try tells the cause.
    }
  }
  LowerAs(example, input_type_, model);
}

void TorchRuntime::Trace(const std::function<at::Tensor()>& example, ImportedModel& model) const
    try {
  Lower(example(), model);
} catch (const Unsupported& error) {
  model.black_box_reason = error.what();
}

Returned TorchRuntime::Run(const at::Tensor& input) const {
  const at::NoGradGuard no_gradients;
  // A copy, because the model may write to its input.
  const Tensors outputs = Execute(
      input.to(input_type_, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous));
  Returned returned{.main = outputs.main};
  for (size_t i = 0; i < outputs.values.size(); ++i) {
    const at::Tensor& values = outputs.values[i].toTensor();
    const bool labels = values.defined() && at::isIntegralType(values.scalar_type(), true) &&
                        (values.scalar_type() == at::kBool || values.element_size() > 2);
    const bool quantised = values.defined() && values.is_quantized();
    returned.outputs.push_back(
        {outputs.names[i], quantised ? values.dequantize() : values, labels});
  }
  return returned;
}

}  // namespace dxp::inline runtimes
