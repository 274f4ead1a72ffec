#include "harnesses/models/graph/preprocessor.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "harnesses/models/api/input_fit.h"
#include "harnesses/models/graph/fields.h"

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
  // A table feeds a model with one input as a plain tensor.
  if (space.kind == InputKind::kTable && port.inputs.empty()) space_.fields.clear();
  if (!space_.fields.empty()) {
    binder_.emplace(spec.path, port, space.fields);
    port_.scale.reset();
    steps_.scale = scale_ = steps_.scale.value_or(1);
  } else {
    FitPort(spec.path);
    if (!port.inputs.empty())
      binder_.emplace(spec.path, port, std::vector<Field>{{port.name, port_.shape}});
  }
  MoveTo(at::kCPU);
}

void Preprocessor::FitPort(const std::string& path) {
  const Space& space = space_;
  const Port port = port_;
  const std::optional<InputFit> fit = FitInput(port, steps_, space.kind, space.shape);
  if (!fit) {
    throw InputError(
        "each input is {}, but {} takes {}. Set `resize` in a harness file, or use other seeds.",
        dxp::Describe(space.kind, space.shape), path, DescribeOneInput(port));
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
                       values.size(), path, channels_);
    }
  }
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

at::Tensor Preprocessor::Standardize(at::Tensor values) const {
  if (scale_ != 1) values = values * scale_;
  if (!steps_.mean.empty()) values = values - mean_.to(values.scalar_type());
  if (!steps_.std.empty()) values = values / std_.to(values.scalar_type());
  if (!steps_.normalizes) return values;
  constexpr double kEpsilon = 1e-7;  // As in Hugging Face's feature extractors.
  const at::Tensor centred = values - values.mean(-1, /*keepdim=*/true);
  return centred / (centred.square().mean(-1, /*keepdim=*/true) + kEpsilon).sqrt();
}

// The steps apply to all columns of a table, and else to the array that feeds the port.
at::Tensor Preprocessor::BindFields(const at::Tensor& rows) const {
  const bool table = space_.kind == InputKind::kTable;
  std::vector<at::Tensor> arrays = Unpack(space_.fields, table ? Standardize(rows) : rows);
  if (!table && !port_.token_ids) arrays[binder_->main()] = Standardize(arrays[binder_->main()]);
  return (*binder_)(arrays);
}

at::Tensor Preprocessor::Complete(const at::Tensor& values) const {
  return binder_ ? (*binder_)({values.unflatten(0, {-1, port_.shape[0]})}) : values;
}

at::Tensor Preprocessor::operator()(const at::Tensor& rows) const {
  if (!space_.fields.empty()) return BindFields(rows);
  if (space_.kind == InputKind::kSound) {
    Shape shape = port_.shape;
    *std::ranges::max_element(shape) = rows.size(1);
    const at::Tensor samples = Standardize(rows).unflatten(1, shape);
    return binder_ ? (*binder_)({samples}) : samples.flatten(0, 1);
  }
  Shape batch = space_.shape;
  batch.insert(batch.begin(), rows.size(0));
  at::Tensor values = rows.view(batch);
  values = Standardize(space_.kind == InputKind::kImage ? Reframe(values) : values);
  // The permuted tensor is channels-last in memory, which is where convolutions are fastest.
  if (channels_first_) values = values.permute({0, 3, 1, 2});
  values = values.reshape(shape_);
  if (!port_.whole()) return Complete(values);
  if (port_.scale) values = values / *port_.scale;
  values = StraightThrough(values, values.round());
  if (!port_.scale) return Complete(values);
  const auto [low, high] = RangeOfType(port_);
  return Complete((values + port_.zero_point).clamp(low, high));
}

std::string Preprocessor::Formula() const {
  std::string formula = "value";
  if (scale_ == 1.0 / 255) {
    formula += " / 255";
  } else if (scale_ != 1) {
    formula += fmt::format(" * {:.6g}", scale_);
  }
  if (!steps_.mean.empty()) formula = fmt::format("({} - {})", formula, Brief("mean", steps_.mean));
  if (!steps_.std.empty()) formula += fmt::format(" / {}", Brief("std", steps_.std));
  return steps_.normalizes ? formula + ", normalised to a mean of 0 and a variance of 1" : formula;
}

std::string Preprocessor::Describe() const {
  if (!space_.fields.empty()) {
    const std::string formula = Formula();
    return binder_->Describe() + (formula == "value" ? "" : " = " + formula);
  }
  std::string text =
      fmt::format("{} {} = {}",
                  space_.kind == InputKind::kSound ? fmt::format("{} Hz", space_.rate)
                                                   : DescribeOneInput(port_),
                  port_.type, Formula());
  if (binder_) text += ", as " + binder_->Describe();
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
