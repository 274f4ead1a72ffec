#include "harnesses/seeds/framing.h"

#include <algorithm>
#include <cmath>

#include "harnesses/models/api/input_fit.h"
#include "harnesses/models/graph/resize.h"

namespace dxp::inline seeds {
namespace {

// Larger photographs are scaled down once, instead of in every pass of every model.
constexpr int64_t kLargestOwnArea = int64_t{1} << 20;

// Lossy formats and screenshots tint grey a little.
bool LooksGrey(const Values& rgb) {
  constexpr float kTint = 8;
  for (size_t i = 0; i < rgb.size(); i += 3) {
    const auto [least, most] = std::minmax({rgb[i], rgb[i + 1], rgb[i + 2]});
    if (most - least > kTint) return false;
  }
  return true;
}

Values ToGrey(const Values& rgb) {
  Values grey(rgb.size() / 3);
  for (size_t i = 0; i < grey.size(); ++i) {
    grey[i] = std::round((0.299F * rgb[3 * i]) + (0.587F * rgb[(3 * i) + 1]) +
                         (0.114F * rgb[(3 * i) + 2]));
  }
  return grey;
}

Values ToRgb(const Values& grey) {
  Values rgb(3 * grey.size());
  for (size_t i = 0; i < rgb.size(); ++i) rgb[i] = grey[i / 3];
  return rgb;
}

}  // namespace

Framing::Framing(std::span<const Sample> first, std::vector<Consumer> consumers, InputSpec spec)
    : consumers_(std::move(consumers)), spec_(std::move(spec)), kind_(first[0].kind) {
  all_resize_ = std::ranges::none_of(
      consumers_, [](const Consumer& one) { return one.spec.preprocessing.resize.empty(); });
  keeps_aspect_ =
      !all_resize_ || !spec_.size.empty() || consumers_[0].spec.preprocessing.keeps_aspect;
  const bool image = kind_ == InputKind::kImage;
  for (const Shape& shape : image ? ImageShapes(first) : std::vector<Shape>{first[0].shape}) {
    const auto takes = [&](const Consumer& one) { return one.Takes(kind_, shape); };
    if (std::ranges::all_of(consumers_, takes) && CanFit(first[0], shape)) {
      shape_ = shape;
      return;
    }
  }
  Refuse(first[0]);
}

// The shapes to try, best first.
std::vector<Shape> Framing::ImageShapes(std::span<const Sample> first) const {
  std::vector<Shape> sizes;
  std::vector<int64_t> depths{1};
  bool all_colour = true;
  int64_t largest = kLargestOwnArea;
  for (const Consumer& one : consumers_) {
    const Preprocessing& steps = one.spec.preprocessing;
    const auto port = AsImagePort(one.port, steps.layout);
    all_colour = all_colour && port && port->channels == 3;
    if (!steps.resize.empty()) sizes.push_back(steps.resize);
    if (!steps.resize.empty() && steps.filter) largest = std::min(largest, Volume(steps.resize));
    if (port && port->height > 0 && port->width > 0) sizes.push_back({port->height, port->width});
  }
  std::ranges::stable_sort(sizes, std::greater(), Volume);

  const Shape own{first[0].shape[0], first[0].shape[1]};
  bool keep_own = Volume(own) <= largest;
  for (const Sample& sample : first) {
    if (sample.kind != kind_) continue;
    keep_own = keep_own && sample.shape[0] == own[0] && sample.shape[1] == own[1];
    all_colour = all_colour || sample.shape[2] == 3;
  }
  sizes.insert(keep_own ? sizes.begin() : sizes.end(), own);
  if (!spec_.size.empty()) sizes = {spec_.size};
  depths.insert(all_colour ? depths.begin() : depths.end(), 3);

  std::vector<Shape> shapes;
  for (const Shape& size : sizes) {
    for (const int64_t depth : depths) shapes.push_back({size[0], size[1], depth});
  }
  return shapes;
}

// Photographs come in all sizes and are always scaled for a model. A grey image of another size is
// more likely a mistake, so it is scaled only if the user asked for scaling.
bool Framing::CanFit(const Sample& sample, const Shape& shape) const {
  if (sample.kind != kind_) return false;
  if (kind_ != InputKind::kImage || sample.origin) return sample.shape == shape;
  if (all_resize_ || !spec_.size.empty() || shape[2] == 3) return true;
  return sample.shape[0] == shape[0] && sample.shape[1] == shape[1] &&
         (sample.shape[2] == 1 || LooksGrey(sample.values));
}

void Framing::Refuse(const Sample& sample) const {
  for (const Consumer& one : consumers_) {
    if (!one.Takes(sample.kind, sample.shape)) ThrowMismatch(sample, one);
  }
  throw Mismatch("{} is {}, but the other inputs are {}. {}", sample.file.string(),
                 Describe(sample.kind, sample.shape),
                 shape_.empty() ? "scaled to " + Describe(spec_.size) : Describe(kind_, shape_),
                 sample.origin ? "It comes from a campaign with other settings."
                               : "Set `size` in a harness file, or use seeds of one shape.");
}

bool Framing::IsOtherSize(const Sample& sample) const {
  if (sample.origin || sample.kind != kind_ || sample.shape == shape_ ||
      sample.shape.size() != shape_.size())
    return false;
  if (kind_ == InputKind::kImage && (sample.shape[2] != shape_[2] || !spec_.size.empty() ||
                                     sample.shape[0] * sample.shape[1] > kLargestOwnArea))
    return false;
  return consumers_.size() > 1 && std::ranges::all_of(consumers_, [&](const Consumer& one) {
           const Preprocessing& steps = one.spec.preprocessing;
           const bool varies =
               one.port.shape.empty()
                   ? &one == consumers_.data()
                   : std::ranges::count(one.port.shape | std::views::drop(1), -1) > 0;
           return varies && steps.resize.empty() && steps.crop.empty() &&
                  one.Takes(kind_, sample.shape);
         });
}

bool Framing::Fit(Sample& sample) const {
  if (!CanFit(sample, shape_)) Refuse(sample);
  if (sample.shape == shape_) return false;
  const bool scaled = sample.shape[0] != shape_[0] || sample.shape[1] != shape_[1];
  const auto exact = std::ranges::find_if(consumers_, [&](const Consumer& one) {
    const Preprocessing& steps = one.spec.preprocessing;
    return steps.filter && steps.resize == Shape{shape_[0], shape_[1]};
  });
  if (scaled && exact != consumers_.end()) {
    const Preprocessing& steps = exact->spec.preprocessing;
    if (Volume(steps.Resized(sample.shape[0], sample.shape[1])) > 16 * kLargestOwnArea)
      throw Mismatch("{} is {}, which is too narrow to scale.", sample.file.string(),
                     Describe(sample.shape));
    sample.values = ResizeAsSteps(sample.values, sample.shape, steps);
  } else if (scaled) {
    sample.values = ResizeImage(sample.values, sample.shape, shape_[0], shape_[1], keeps_aspect_);
  }
  if (sample.shape[2] != shape_[2]) {
    sample.values = shape_[2] == 1 ? ToGrey(sample.values) : ToRgb(sample.values);
  }
  sample.shape = shape_;
  return scaled;
}

}  // namespace dxp::inline seeds
