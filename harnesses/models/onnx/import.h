#pragma once

#include <string_view>

#include "harnesses/models/imported.h"

namespace dxp {

ImportedModel ImportOnnx(const ModelSpec& spec, std::string_view bytes);

}  // namespace dxp
