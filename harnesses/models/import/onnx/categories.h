// The names that a pipeline of ai.onnx.ml holds: each column's categories, and the classes.

#pragma once

#include <map>
#include <string>

#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {

// By the name of an input: all values that the encoders behind it know.
using Categories = std::map<std::string, Names>;

Categories FindCategories(const Body& body);

// In the order of the model's scores. Empty if it has none, or if they are 0, 1, 2 and so on.
Names FindClassNames(const Body& body);

}  // namespace dxp::onnx
