#include "harnesses/models/import/pytorch/recorder.h"

#include <ATen/ATen.h>

#include "tests/support/files.h"

namespace dxp::pytorch {
namespace {

using Kind = Primitive::Kind;
using Ints = std::vector<int64_t>;
using testing::ElementsAre;

// The graph of one call. An argument "x" is the input.
Graph RecordCall(const std::string& name, const at::Tensor& input, Stack arguments) {
  Recorder recorder;
  const c10::IValue x = recorder.Input(input, at::kFloat);
  for (c10::IValue& argument : arguments) {
    argument = argument.isString() ? x : recorder.Constant(argument);
  }
  return recorder.Finish({recorder.Apply(*FindOperator(name, ""), arguments, "layer", true)[0]}, 0);
}

Primitive Convolution(int64_t dilation) {
  const Stack arguments{"x", at::ones({2, 1, 3, 2}), {}, Ints{2}, Ints{1, 0}, Ints{dilation}, 1};
  return RecordCall("aten::conv2d", at::ones({1, 1, 8, 8}), arguments).nodes.at(0).primitive;
}

TEST(Recorder, StatesAPlainConvolutionAsAPrimitive) {
  const Primitive plain = Convolution(1);
  EXPECT_EQ(plain.kind, Kind::kConvolution);
  EXPECT_THAT(plain.window, ElementsAre(3, 2));
  EXPECT_THAT(plain.strides, ElementsAre(2, 2));
  EXPECT_THAT(plain.pads, ElementsAre(1, 0, 1, 0));
  EXPECT_EQ(Convolution(2).kind, Kind::kUnknown);
}

TEST(Recorder, APoolWithoutStridesMovesByItsWindow) {
  const auto pool = [](bool rounds_up) {
    const Stack arguments{"x", Ints{3, 2}, Ints{}, Ints{0}, Ints{1}, rounds_up};
    return RecordCall("aten::max_pool2d", at::ones({1, 1, 8, 8}), arguments).nodes.at(0).primitive;
  };
  EXPECT_EQ(pool(false).kind, Kind::kMaxPool);
  EXPECT_THAT(pool(false).strides, ElementsAre(3, 2));
  EXPECT_EQ(pool(true).kind, Kind::kUnknown);
}

TEST(Recorder, ADenseNodeTakesDataWeightAndBiasInThatOrder) {
  const Graph graph =
      RecordCall("aten::addmm", at::ones({1, 4}), {at::ones({3}), "x", at::ones({4, 3}), 1, 1});
  const Node& node = graph.nodes.at(0);
  EXPECT_EQ(node.primitive.kind, Kind::kDense);
  EXPECT_FALSE(node.primitive.weight_by_unit);
  EXPECT_EQ(node.inputs.at(0), graph.input);
  EXPECT_EQ(graph.constants[node.inputs.at(1)]->toTensor().dim(), 2);
  EXPECT_EQ(graph.constants[node.inputs.at(2)]->toTensor().dim(), 1);
}

TEST(Recorder, AnInPlaceOperatorLeavesItsInputAlone) {
  const at::Tensor input = at::full({1, 2}, -1.0F);
  const Node node = RecordCall("aten::relu_", input, {"x"}).nodes.at(0);
  EXPECT_EQ(node.primitive.kind, Kind::kRelu);
  EXPECT_EQ(node.kernel({.inputs = {input}})[0].toTensor().sum().item<float>(), 0);
  EXPECT_EQ(input.sum().item<float>(), -2);
}

}  // namespace
}  // namespace dxp::pytorch
