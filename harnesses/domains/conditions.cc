#include "harnesses/domains/conditions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "corpus/base/random.h"

namespace dxp::inline domains {
namespace {

// A sampled Gaussian does nothing until it is half a pixel wide, which would leave a sharp image
// no gradient. Three taps applied again and again have none of that, and tend to a Gaussian.
std::vector<float> Kernel(float variance) {
  constexpr float kNegligible = 1e-5F;
  const int passes = static_cast<int>(std::ceil(2 * variance));
  const float side = variance / (2 * passes);
  std::vector<float> kernel{1};
  for (int pass = 0; pass < passes; ++pass) {
    std::vector<float> wider(kernel.size() + 2);
    for (size_t i = 0; i < kernel.size(); ++i) {
      wider[i] += side * kernel[i];
      wider[i + 1] += (1 - (2 * side)) * kernel[i];
      wider[i + 2] += side * kernel[i];
    }
    const int cut = wider[0] < kNegligible ? 1 : 0;
    kernel.assign(wider.begin() + cut, wider.end() - cut);
  }
  return kernel;
}

// Convolves a line of `count` items, each of `stride` values.
void Convolve(const std::vector<float>& kernel, int64_t count, int64_t stride, float* line,
              Values& padded) {
  const int64_t reach = std::ssize(kernel) / 2;
  const int64_t size = count * stride;
  padded.resize(size + (2 * reach * stride));
  std::copy_n(line, size, &padded[reach * stride]);
  for (int64_t i = 0; i < reach; ++i) {
    std::copy_n(line, stride, &padded[i * stride]);
    std::copy_n(line + size - stride, stride, &padded[size + ((reach + i) * stride)]);
  }
  std::fill_n(line, size, 0);
  for (size_t tap = 0; tap < kernel.size(); ++tap) {
    const float* from = &padded[tap * stride];
    const float weight = kernel[tap];
    for (int64_t i = 0; i < size; ++i) line[i] += weight * from[i];
  }
}

// Repeating the outermost pixels instead would draw streaks that no photograph has.
float Mirror(float place, float last) {
  place = std::max(place, -1 - place);
  place = std::min(place, (2 * last) + 1 - place);
  return std::clamp(place, 0.0F, last);
}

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

Values Warp(const Values& image, const Shape& shape, const Motion& motion) {
  const int64_t height = shape[0];
  const int64_t width = shape[1];
  const int64_t depth = shape[2];
  const float last_x = width - 1;
  const float last_y = height - 1;
  const float cosine = std::cos(motion.clockwise) / motion.scale;
  const float sine = std::sin(motion.clockwise) / motion.scale;
  const auto mix = [](float a, float b, float share) { return a + (share * (b - a)); };
  Values warped(image.size());
  float* next = warped.data();
  for (int64_t row = 0; row < height; ++row) {
    const float v = row - (last_y / 2) - motion.down;
    for (int64_t column = 0; column < width; ++column) {
      const float u = column - (last_x / 2) - motion.right;
      const float x = Mirror((last_x / 2) + (cosine * u) + (sine * v), last_x);
      const float y = Mirror((last_y / 2) - (sine * u) + (cosine * v), last_y);
      const auto left = static_cast<int64_t>(x);
      const auto top = static_cast<int64_t>(y);
      const int64_t right = left + 1 < width ? depth : 0;
      const int64_t below = top + 1 < height ? width * depth : 0;
      const float* from = &image[((top * width) + left) * depth];
      for (int64_t channel = 0; channel < depth; ++channel, ++from) {
        *next++ = mix(mix(from[0], from[right], x - left),
                      mix(from[below], from[below + right], x - left), y - top);
      }
    }
  }
  return warped;
}

void Blur(const Shape& shape, float variance, Values& image) {
  if (variance <= 0) return;
  const std::vector<float> kernel = Kernel(variance);
  const int64_t run = shape[1] * shape[2];
  Values padded;
  Convolve(kernel, shape[0], run, image.data(), padded);
  for (int64_t row = 0; row < shape[0]; ++row) {
    Convolve(kernel, shape[1], shape[2], &image[row * run], padded);
  }
}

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

}  // namespace dxp::inline domains
