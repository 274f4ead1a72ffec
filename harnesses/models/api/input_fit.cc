#include "harnesses/models/api/input_fit.h"

#include <algorithm>
#include <cmath>

namespace dxp::inline model_api {
namespace {

bool Allows(int64_t declared, int64_t size) { return declared < 0 || declared == size; }

bool IsChannelCount(int64_t size) { return size == 1 || size == 3; }

// The port's shape for one input, if it has the same dimensions or the same number of values.
std::optional<Shape> Arrange(const Port& port, const Shape& given) {
  Shape batched = given;
  batched.insert(batched.begin(), 1);
  if (port.shape.empty() || std::ranges::equal(port.shape, batched, Allows)) return batched;
  Shape shape = port.shape;
  if (shape[0] < 0 && shape.size() > 1) shape[0] = 1;
  if (std::ranges::count(shape, -1) == 1) {
    const int64_t known = -Volume(shape);
    if (known > 0) *std::ranges::find(shape, -1) = Volume(given) / known;
  }
  if (Volume(shape) != Volume(given) || std::ranges::min(shape) < 0) return std::nullopt;
  return shape;
}

}  // namespace

std::optional<ImagePort> AsImagePort(const Port& port, Layout layout) {
  const Shape& shape = port.shape;
  if (shape.size() != 4) return std::nullopt;
  const bool first =
      layout == Layout::kChannelsFirst || (layout == Layout::kAuto && IsChannelCount(shape[1]));
  const ImagePort image = first ? ImagePort{shape[2], shape[3], shape[1], true}
                                : ImagePort{shape[1], shape[2], shape[3], false};
  if (!IsChannelCount(image.channels)) return std::nullopt;
  return image;
}

std::optional<InputFit> FitInput(const Port& port, const Preprocessing& steps, InputKind kind,
                                 const Shape& shape) {
  InputFit fit{.frame = shape};
  Shape given = shape;
  if (kind == InputKind::kImage) {
    Shape& frame = fit.frame;
    std::ranges::copy(steps.Resized(shape[0], shape[1]), frame.begin());
    if (!steps.crop.empty()) {
      if (steps.crop[0] > frame[0] || steps.crop[1] > frame[1]) return std::nullopt;
      std::ranges::copy(steps.crop, frame.begin());
    }
    fit.channels_first = steps.layout != Layout::kChannelsLast;
    if (const auto image = AsImagePort(port, steps.layout)) {
      if (!Allows(image->height, frame[0]) || !Allows(image->width, frame[1])) return std::nullopt;
      // Grey repeats into colour without loss. The reverse needs a formula that only the user
      // knows.
      if (image->channels < frame[2]) return std::nullopt;
      frame[2] = image->channels;
      fit.channels_first = image->channels_first;
    } else if (steps.layout == Layout::kAuto && port.shape.size() == 3) {
      fit.channels_first = port.shape[2] != frame[2];
    }
    given = fit.channels_first ? Shape{frame[2], frame[0], frame[1]} : frame;
  }
  const std::optional<Shape> arranged = Arrange(port, given);
  if (!arranged) return std::nullopt;
  fit.shape = *arranged;
  return fit;
}

Interval RangeOfType(const Port& port) {
  const double count = std::exp2(std::stoi(port.type.substr(port.type.find("int") + 3)));
  return port.type.starts_with("u") ? Interval{0, count - 1}
                                    : Interval{-count / 2, (count / 2) - 1};
}

double UsualScale(const Port& port, InputKind kind) {
  // Steps this coarse were not made for values in 0..1.
  constexpr double kCoarse = 0.125;
  const bool takes_fractions = !port.whole() || port.scale.value_or(1) < kCoarse;
  return kind == InputKind::kImage && takes_fractions ? 1.0 / 255 : 1.0;
}

std::string DescribeOneInput(const Port& port) {
  const bool batched = port.shape.size() > 1 && port.shape[0] <= 1;
  return dxp::Describe(Shape(port.shape.begin() + (batched ? 1 : 0), port.shape.end()));
}

}  // namespace dxp::inline model_api
