#include "harnesses/models/graph/preprocessor.h"

#include <ATen/ATen.h>

namespace dxp {
namespace {

using testing::ElementsAre;

// What a model of one row of pixels gets for the grey image 0, 41.
std::vector<float> Given(const Preprocessing& steps, const Port& port) {
  const Preprocessor preprocessor({.preprocessing = steps}, port, {.shape = {1, 2, 1}});
  const at::Tensor values = preprocessor(at::tensor({0.0F, 41.0F}).view({1, 2})).contiguous();
  return {values.data_ptr<float>(), values.data_ptr<float>() + values.numel()};
}

TEST(Preprocessor, UnroundedKeepsFractionsAndRoundsTheCropDown) {
  const Port port{.shape = {1, 1, 1, -1}};
  Preprocessing steps{.resize = {1, 4}, .scale = 1};
  EXPECT_THAT(Given(steps, port), ElementsAre(0, 10, 31, 41));
  steps.crop = {1, 1};
  EXPECT_THAT(Given(steps, port), ElementsAre(31));
  steps.unrounded = true;
  EXPECT_THAT(Given(steps, port), ElementsAre(10.25));
}

TEST(Preprocessor, UnroundedTakesNoScaleFromTheFile) {
  const Port port{.type = "int8", .shape = {1, 1, 1, 2}, .scale = 1.0 / 255, .zero_point = -128};
  EXPECT_THAT(Given({}, port), ElementsAre(-128, -87));
  EXPECT_THAT(Given({.unrounded = true}, port), ElementsAre(0, 41));
}

TEST(Preprocessor, TheGradientIsThatOfTheUnroundedResize) {
  const Preprocessor preprocessor({.preprocessing = {.resize = {1, 4}, .scale = 1}},
                                  {.shape = {1, 1, 1, 4}}, {.shape = {1, 2, 1}});
  const at::Tensor pixels = at::tensor({0.0F, 41.0F}).view({1, 2}).requires_grad_();
  preprocessor(pixels).flatten()[1].backward();
  EXPECT_TRUE(pixels.grad().equal(at::tensor({0.75F, 0.25F}).view({1, 2})));
}

}  // namespace
}  // namespace dxp
