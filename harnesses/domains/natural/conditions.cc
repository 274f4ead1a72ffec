#include "harnesses/domains/natural/conditions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "corpus/random.h"
#include "harnesses/domains/natural/filters.h"

namespace dxp {
namespace {

// What an amount of 1 does. With all of them at once, an image must still show the same thing.
constexpr float kShiftShare = 0.06F;
constexpr float kRadians = 10 * std::numbers::pi_v<float> / 180;
constexpr float kScaleShare = 0.1F;
constexpr float kBrightnessLevels = 20;
constexpr float kContrastShare = 0.2F;
constexpr float kShadowShare = 0.35F;
constexpr float kFogShare = 0.25F;
constexpr float kBlurShare = 0.005F;  // The deviation, as a share of the shorter side.
constexpr float kLeastBlurPixels = 0.7F;
constexpr float kNoiseLevels = 12;

constexpr float kFogLevel = 220;
constexpr float kWhite = 255;

float BlurPixels(const Shape& shape) {
  return std::max(kLeastBlurPixels, kBlurShare * std::min(shape[0], shape[1]));
}

// All on one side of a straight, soft edge that passes near the middle.
Values Shade(const Shape& shape, Rng& rng) {
  constexpr float kPenumbra = 0.1F;
  const float angle = rng.Uniform(0, 2 * std::numbers::pi_v<float>);
  const float edge = rng.Uniform(-0.25F, 0.25F);
  const float across = std::cos(angle);
  const float down = std::sin(angle);
  Values shade(shape[0] * shape[1]);
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) {
      const float depth = (across * (((column + 0.5F) / shape[1]) - 0.5F)) +
                          (down * (((row + 0.5F) / shape[0]) - 0.5F)) - edge;
      shade[(row * shape[1]) + column] = std::clamp(0.5F + (depth / kPenumbra), 0.0F, 1.0F);
    }
  }
  return shade;
}

}  // namespace

std::string DescribeEffects(const Amounts& amounts, const Shape& shape) {
  std::vector<std::string> words;
  const auto add = [&](Effect effect, float unit, fmt::format_string<float> format) {
    if (amounts[effect] != 0) words.push_back(fmt::format(format, amounts[effect] * unit));
  };
  add(kRight, kShiftShare * shape[1], "shift right {:+.2g} pixels");
  add(kDown, kShiftShare * shape[0], "shift down {:+.2g} pixels");
  add(kRotation, kRadians * 180 / std::numbers::pi_v<float>, "rotation {:+.2g} degrees");
  add(kScale, 100 * kScaleShare, "scale {:+.2g}%");
  add(kBrightness, kBrightnessLevels, "brightness {:+.2g}");
  add(kContrast, 100 * kContrastShare, "contrast {:+.2g}%");
  add(kShadow, 100 * kShadowShare, "shadow {:.2g}%");
  add(kFog, 100 * kFogShare, "fog {:.2g}%");
  add(kBlur, std::sqrt(1 / amounts[kBlur]) * BlurPixels(shape), "blur {:.2g} pixels");
  add(kNoise, kNoiseLevels, "noise up to {:.2g}");
  return fmt::to_string(fmt::join(words, ", "));
}

Conditions::Conditions(const Values& root, Shape shape, uint64_t pattern)
    : root_(&root),
      shape_(std::move(shape)),
      mean_(std::accumulate(root.begin(), root.end(), 0.0) / root.size()),
      grain_(root.size()) {
  Rng rng(pattern);
  shade_ = Shade(shape_, rng);
  for (float& grain : grain_) {
    grain = rng.Uniform();
    grain -= rng.Uniform();
  }
}

Values Conditions::Apply(const Amounts& amounts) const {
  const int64_t height = shape_[0];
  const int64_t width = shape_[1];
  const int64_t depth = shape_[2];
  Values image = Warp(*root_, shape_,
                      {amounts[kRight] * kShiftShare * width, amounts[kDown] * kShiftShare * height,
                       amounts[kRotation] * kRadians, 1 + (amounts[kScale] * kScaleShare)});

  const float gain = 1 + (amounts[kContrast] * kContrastShare);
  const float offset = (amounts[kBrightness] * kBrightnessLevels) + ((1 - gain) * mean_);
  const float shadow = amounts[kShadow] * kShadowShare;
  for (int64_t row = 0; row < height; ++row) {
    // The top of a picture is farther away than the bottom, so it has twice the fog.
    const float fog = amounts[kFog] * kFogShare * (1 - (0.5F * row / height));
    const float veil = (gain * fog * kFogLevel) + offset;
    for (int64_t pixel = row * width; pixel < (row + 1) * width; ++pixel) {
      const float light = gain * (1 - fog) * (1 - (shadow * shade_[pixel]));
      for (int64_t i = pixel * depth; i < (pixel + 1) * depth; ++i) {
        image[i] = (light * image[i]) + veil;
      }
    }
  }

  const float deviation = BlurPixels(shape_);
  Blur(shape_, amounts[kBlur] * deviation * deviation, image);
  const float noise = amounts[kNoise] * kNoiseLevels;
  for (size_t i = 0; i < image.size(); ++i) {
    image[i] = std::min(std::max(image[i] + (noise * grain_[i]), 0.0F), kWhite);
  }
  return image;
}

}  // namespace dxp
