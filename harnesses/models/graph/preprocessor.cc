#include "harnesses/models/graph/preprocessor.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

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
  // A tensor may be an image with its channels first, as PyTorch has them.
  const auto count = std::max(std::ssize(steps_.mean), std::ssize(steps_.std));
  if (space.kind == InputKind::kTensor && space.shape.size() == 3 && count > 1 &&
      count != channels_ && count == space.shape[0]) {
    channels_ = count;
    by_channel_ = {-1, 1, 1};
  }
  for (const auto& [name, values] : {std::pair{"mean", steps_.mean}, {"std", steps_.std}}) {
    if (values.size() > 1 && std::ssize(values) != channels_) {
      throw InputError("{} has {} numbers, but the input of {} has {} channel(s).", name,
                       values.size(), spec.path, channels_);
    }
  }
  MoveTo(at::kCPU);
}

void Preprocessor::MoveTo(at::Device device) {
  mean_ = at::tensor(steps_.mean).view(by_channel_).to(device);
  std_ = at::tensor(steps_.std).view(by_channel_).to(device);
  if (space_.kind != InputKind::kImage || steps_.resize.empty()) return;
  resampler_.emplace(space_.shape, steps_.Resized(space_.shape[0], space_.shape[1]),
                     steps_.filter.value_or(Filter::kBilinear), device);
}

// Pixels with fractions, as a user's own preprocessing may leave them, are no 8-bit image. To look
// for them on a GPU would cost a wait, and the runtime's input is made on the CPU.
at::Tensor Preprocessor::Resize(const at::Tensor& images) const {
  if (!steps_.unrounded && (!images.is_cpu() || images.equal(images.detach().round())))
    return (*resampler_)(images);
  const at::Tensor planes = images.permute({0, 3, 1, 2});
  const Shape size = steps_.Resized(images.size(1), images.size(2));
  return (steps_.filter == Filter::kBicubic
              ? at::_upsample_bicubic2d_aa(planes, size, /*align_corners=*/false)
              : at::_upsample_bilinear2d_aa(planes, size, /*align_corners=*/false))
      .permute({0, 2, 3, 1});
}

// Resizes, crops and orders the channels of a batch of height x width x channels.
at::Tensor Preprocessor::Reframe(at::Tensor images) const {
  if (resampler_) images = Resize(images);
  for (size_t axis = 0; axis < steps_.crop.size(); ++axis)
    images =
        images.narrow(axis + 1, steps_.CropStart(axis, images.size(axis + 1)), steps_.crop[axis]);
  if (images.size(3) != channels_) images = images.repeat({1, 1, 1, channels_});
  return steps_.bgr ? images.flip(3) : images;
}

at::Tensor Preprocessor::operator()(const at::Tensor& rows) const {
  Shape batch = space_.shape;
  batch.insert(batch.begin(), rows.size(0));
  at::Tensor values = rows.view(batch);
  if (space_.kind == InputKind::kImage) values = Reframe(values);
  if (scale_ != 1) values = values * scale_;
  if (!steps_.mean.empty()) values = values - mean_.to(values.scalar_type());
  if (!steps_.std.empty()) values = values / std_.to(values.scalar_type());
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
  if (steps_.keeps_aspect) text += " at least";
  if (steps_.filter)
    text += fmt::format(" ({})", kFilterNames[static_cast<size_t>(*steps_.filter)]);
  if (!steps_.crop.empty()) text += ", cropped to " + dxp::Describe(steps_.crop);
  if (steps_.bgr) text += ", BGR";
  if (port_.scale) {
    text += fmt::format(", quantised with scale {:.6g} and zero point {}", *port_.scale,
                        port_.zero_point);
  }
  return text;
}

}  // namespace dxp::inline graph
