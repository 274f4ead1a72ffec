// How inputs of a space are laid into a model's port.
#pragma once

#include <optional>

#include "harnesses/models/api/spec.h"

namespace dxp::inline model_api {

// A port that plainly takes images. Height and width are -1 where it takes any.
struct ImagePort {
  int64_t height = -1;
  int64_t width = -1;
  int64_t channels = 1;
  bool channels_first = true;
};

std::optional<ImagePort> AsImagePort(const Port& port, Layout layout);

struct InputFit {
  Shape frame;  // For an image: height, width and channels, as the model gets them.
  bool channels_first = false;
  Shape shape;  // The port's shape for one input.
};

// Nothing if inputs of this kind and shape, once preprocessed, are not what the port takes.
std::optional<InputFit> FitInput(const Port& port, const Preprocessing& steps, InputKind kind,
                                 const Shape& shape);

struct Interval {
  double low = 0;
  double high = 0;
};

// The whole numbers that a quantised port can hold.
Interval RangeOfType(const Port& port);

// The scale of Preprocessing where the user gives none.
double UsualScale(const Port& port, InputKind kind);

// "1x28x28": the port's shape without its batch.
std::string DescribeOneInput(const Port& port);

}  // namespace dxp::inline model_api
