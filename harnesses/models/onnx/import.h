#pragma once

#include <string_view>

#include "harnesses/models/imported.h"

namespace dxp {

// Opens an ONNX model in ONNX Runtime, and lowers it to our graph unless it needs something that
// we lack. Throws an InputError if the file is damaged or beyond the limits, or `spec` does not
// fit.
ImportedModel ImportOnnx(const ModelSpec& spec, std::string&& bytes);

}  // namespace dxp
