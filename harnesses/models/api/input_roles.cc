#include "harnesses/models/api/input_roles.h"

#include "corpus/base/text.h"

namespace dxp::inline model_api {

InputRole RoleOf(std::string_view name) {
  if (NameSays(name, {"token type", "segment id", "type id", "padding mask", "pad mask", "past key",
                      "use cache"})) {
    return InputRole::kZeros;
  }
  if (NameSays(name, {"mask"}) && !NameSays(name, {"masked"})) return InputRole::kMask;
  if (NameSays(name, {"position id", "cache position"})) return InputRole::kPositions;
  return NameSays(name, {"length", "seq len", "lens"}) ? InputRole::kLength : InputRole::kData;
}

}  // namespace dxp::inline model_api
