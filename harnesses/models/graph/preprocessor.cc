#include "harnesses/models/graph/preprocessor.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <cmath>
#include <span>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/api/input_fit.h"

namespace dxp::inline graph {
namespace {

// Stored profiles are keyed by the description, so a list that is left out still shows in it.
std::string Brief(const char* name, const std::vector<double>& numbers) {
  constexpr size_t kLongest = 4;
  const std::string text = fmt::format("{}", numbers);
  return numbers.size() <= kLongest ? text : fmt::format("{}#{:.8}", name, Hex(Hash(text)));
}

// Gives `rounded` the gradient of `values`.
at::Tensor StraightThrough(const at::Tensor& values, const at::Tensor& rounded) {
  return values.requires_grad() ? rounded.detach() + (values - values.detach()) : rounded;
}

// Resizes one axis of 8-bit images, to the same bits as Pillow: the weights of the triangle filter
// are multiples of 2^-22, so sums of doubles are exact, and halves round up.
at::Tensor ResizeAxis(const at::Tensor& images, int64_t axis, int64_t size) {
  const int64_t before = images.size(axis);
  if (before == size) return images;
  const double ratio = static_cast<double>(before) / size;
  const double reach = std::max(ratio, 1.0);
  std::vector<int64_t> starts;
  std::vector<int64_t> sources;
  std::vector<double> weights;
  for (int64_t place = 0; place < size; ++place) {
    const double centre = (place + 0.5) * ratio;
    const int64_t end = std::min<int64_t>(std::floor(centre + reach + 0.5), before);
    starts.push_back(std::ssize(sources));
    double sum = 0;
    for (auto source = std::max<int64_t>(std::floor(centre - reach + 0.5), 0); source < end;
         ++source) {
      sources.push_back(source);
      sum += weights.emplace_back(std::max(0.0, 1 - (std::abs(source - centre + 0.5) / reach)));
    }
    for (double& weight : std::span(weights).subspan(starts.back()))
      weight = std::round(weight / sum * 0x1p22) * 0x1p-22;
  }
  const at::Tensor lines = images.movedim(axis, 0);
  const at::Device device = images.device();
  // A weighted sum of a few rows for each row of the result, on any device and with its gradient.
  const at::Tensor sums = std::get<0>(at::embedding_bag(
      lines.reshape({before, -1}), at::tensor(sources).to(device), at::tensor(starts).to(device),
      /*scale_grad_by_freq=*/false, /*mode=*/0, /*sparse=*/false, at::tensor(weights).to(device)));
  Shape shape = lines.sizes().vec();
  shape[0] = size;
  return StraightThrough(sums, (sums.detach() + 0.5).floor_()).view(shape).movedim(0, axis);
}

at::Tensor Resize(const at::Tensor& images, const Shape& size, bool unrounded) {
  // Pixels with fractions, as a user's own preprocessing may leave them, are no 8-bit image.
  if (unrounded || !images.equal(images.detach().round())) {
    return at::_upsample_bilinear2d_aa(images.permute({0, 3, 1, 2}), size, /*align_corners=*/false)
        .permute({0, 2, 3, 1});
  }
  return ResizeAxis(ResizeAxis(images.to(at::kDouble), 2, size[1]), 1, size[0])
      .to(images.scalar_type())
      .contiguous();
}

}  // namespace

Preprocessor::Preprocessor(const ModelSpec& spec, const Port& port, const Space& space)
    : space_(space), steps_(spec.preprocessing), port_(port) {
  const std::optional<InputFit> fit = FitInput(port, steps_, space.kind, space.shape);
  if (!fit) {
    throw InputError(
        "each input is {}, but {} takes {}. Set `resize` in a harness file, or use other seeds.",
        dxp::Describe(space.kind, space.shape), spec.path, DescribeOneInput(port));
  }
  if (steps_.unrounded) port_.scale.reset();
  if (!port_.scale) port_.zero_point = 0;
  scale_ = steps_.scale.value_or(UsualScale(port_, space.kind));
  channels_ = fit->frame.back();
  channels_first_ = fit->channels_first;
  steps_.scale = scale_;
  steps_.layout = channels_first_ ? Layout::kChannelsFirst : Layout::kChannelsLast;
  port_.shape = fit->shape;
  shape_ = fit->shape;
  shape_[0] = -1;
  for (const auto& [name, values] : {std::pair{"mean", steps_.mean}, {"std", steps_.std}}) {
    if (values.size() > 1 && std::ssize(values) != channels_) {
      throw InputError("{} has {} numbers, but the input of {} has {} channel(s).", name,
                       values.size(), spec.path, channels_);
    }
  }
}

// Resizes, crops and orders the channels of a batch of height x width x channels.
at::Tensor Preprocessor::Reframe(at::Tensor images) const {
  if (!steps_.resize.empty()) images = Resize(images, steps_.resize, steps_.unrounded);
  for (size_t axis = 0; axis < steps_.crop.size(); ++axis) {
    const int64_t size = steps_.crop[axis];
    const double margin = (images.size(axis + 1) - size) / 2.0;
    // torchvision uses Python's `round`, which takes a half to the even number.
    images = images.narrow(axis + 1, steps_.unrounded ? std::floor(margin) : std::nearbyint(margin),
                           size);
  }
  if (images.size(3) != channels_) images = images.repeat({1, 1, 1, channels_});
  return steps_.bgr ? images.flip(3) : images;
}

at::Tensor Preprocessor::operator()(const at::Tensor& rows) const {
  Shape batch = space_.shape;
  batch.insert(batch.begin(), rows.size(0));
  at::Tensor values = rows.view(batch);
  if (space_.kind == InputKind::kImage) values = Reframe(values);
  if (scale_ != 1) values = values * scale_;
  if (!steps_.mean.empty()) values = values - at::tensor(steps_.mean).to(values.options());
  if (!steps_.std.empty()) values = values / at::tensor(steps_.std).to(values.options());
  // The permuted tensor is channels-last in memory, which is where convolutions are fastest.
  if (channels_first_) values = values.permute({0, 3, 1, 2});
  values = values.reshape(shape_);
  if (!port_.whole()) return values;
  if (port_.scale) values = values / *port_.scale;
  values = StraightThrough(values, values.round());
  if (!port_.scale) return values;
  const auto [low, high] = RangeOfType(port_);
  return (values + port_.zero_point).clamp(low, high);
}

std::string Preprocessor::Describe() const {
  std::string formula = "value";
  if (scale_ == 1.0 / 255) {
    formula += " / 255";
  } else if (scale_ != 1) {
    formula += fmt::format(" * {:.6g}", scale_);
  }
  if (!steps_.mean.empty()) formula = fmt::format("({} - {})", formula, Brief("mean", steps_.mean));
  if (!steps_.std.empty()) formula += fmt::format(" / {}", Brief("std", steps_.std));
  std::string text = fmt::format("{} {} = {}", DescribeOneInput(port_), port_.type, formula);
  if (!steps_.resize.empty()) text += ", resized to " + dxp::Describe(steps_.resize);
  if (!steps_.crop.empty()) text += ", cropped to " + dxp::Describe(steps_.crop);
  if (steps_.bgr) text += ", BGR";
  if (port_.scale) {
    text += fmt::format(", quantised with scale {:.6g} and zero point {}", *port_.scale,
                        port_.zero_point);
  }
  return text;
}

}  // namespace dxp::inline graph
