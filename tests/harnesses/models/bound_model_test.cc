#include "corpus/base/random.h"
#include "harnesses/models/load/model_file.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::FloatNear;
using testing::Pointwise;

// Noise has no flat regions, on which a max-pool would have no derivative.
std::vector<Values> Images(size_t count) {
  Rng rng(1);
  std::vector<Values> images(count, Values(size_t{28} * 28));
  for (Values& image : images) std::ranges::generate(image, [&] { return rng.Uniform(0, 255); });
  return images;
}

std::unique_ptr<Model> Load(bool lane_kernels) {
  const std::string path = SourcePath("harnesses/demo/files/original.onnx");
  const ModelSpec spec{
      .source = path, .name = "m", .path = path, .preprocessing = {.mean = {0.3}, .std = {0.8}}};
  return ModelFile(spec).Bind(
      {.space = {.shape = {28, 28, 1}}, .probes = Images(1), .lane_kernels = lane_kernels});
}

std::vector<Objective> Objectives(const ModelInfo& info) {
  std::vector<Objective> objectives{{.index = 3}, {.index = 1, .rival = 7}};
  for (const Layer& layer : info.layers) {
    objectives.push_back({Objective::Kind::kDrive, layer.first + 1});
    objectives.push_back({Objective::Kind::kDrive, layer.first + layer.size - 1});
    if (layer.kind != Layer::Kind::kPool)
      objectives.push_back({Objective::Kind::kPeak, layer.first + 2});
  }
  return objectives;
}

class BothEngines : public testing::TestWithParam<bool> {};

TEST_P(BothEngines, GradientsMatchFiniteDifferences) {
  const auto model = Load(GetParam());
  ASSERT_EQ(model->info().on_lane_kernels, GetParam());
  const Values image = Images(1)[0];
  for (const Objective& objective : Objectives(model->info())) {
    const Values gradient = model->Run({{image}, Taps::kNone, {objective}}).gradients.data;
    constexpr float kStep = 0.02F;
    Values above = image;
    Values below = image;
    double promised = 0;
    for (size_t i = 0; i < image.size(); ++i) {
      above[i] += std::copysign(kStep, gradient[i]);
      below[i] -= std::copysign(kStep, gradient[i]);
      promised += 2 * kStep * std::abs(gradient[i]);
    }
    const auto ends = model->Run({{above, below}, Taps::kNone, {objective, objective}}).objectives;
    EXPECT_GT(promised, 0);
    EXPECT_NEAR(ends[0] - ends[1], promised, 0.03 * promised) << "index " << objective.index;
  }
}

INSTANTIATE_TEST_SUITE_P(Model, BothEngines, testing::Bool());

TEST(LaneKernels, GiveWhatLibTorchGivesForMixedObjectives) {
  const auto plain = Load(false);
  const std::vector<Objective> objectives = Objectives(plain->info());
  const std::vector<Values> images = Images(objectives.size());
  const Request request{{images.begin(), images.end()}, Taps::kDetailed, objectives};
  const Response expected = plain->Run(request);
  const Response actual = Load(true)->Run(request);
  for (Matrix Response::* field : {&Response::scores, &Response::neurons, &Response::scaled,
                                   &Response::drives, &Response::peaks}) {
    EXPECT_THAT((actual.*field).data, Pointwise(FloatNear(1e-4F), (expected.*field).data));
  }
  EXPECT_THAT(actual.objectives, Pointwise(FloatNear(1e-4F), expected.objectives));
  EXPECT_THAT(actual.gradients.data, Pointwise(FloatNear(1e-6F), expected.gradients.data));
}

}  // namespace
}  // namespace dxp
