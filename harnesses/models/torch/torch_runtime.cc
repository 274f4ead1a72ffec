#include "harnesses/models/torch/torch_runtime.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "corpus/error.h"

namespace dxp::pytorch {

Graph TorchRuntime::LowerAs(const at::Tensor& example, at::ScalarType type) const {
  const at::NoGradGuard no_gradients;
  try {
    Recorder recorder;
    return recorder.Finish(Record(recorder, recorder.Input(example.contiguous(), type)));
  } catch (const OverLimit&) {
    throw;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw Unsupported(FirstLine(error.what()));
  }
}

Graph TorchRuntime::Lower(const at::Tensor& example) const {
  // Whole numbers have no gradient, so they are carried as floats unless the model indexes by them.
  if (!at::isFloatingType(input_type_)) {
    try {
      return LowerAs(example, at::kFloat);
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the next try tells the cause.
    }
  }
  return LowerAs(example, input_type_);
}

at::Tensor TorchRuntime::Run(const at::Tensor& input) const {
  const at::NoGradGuard no_gradients;
  // A copy, because the model may write to its input.
  const at::Tensor output = Execute(
      input.to(input_type_, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous));
  return output.is_quantized() ? output.dequantize() : output;
}

}  // namespace dxp::pytorch
