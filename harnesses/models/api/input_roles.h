// What an input of a model is for, as far as its name tells. Exporters keep the names that Hugging
// Face's and PyTorch's modules give their arguments.

#pragma once

#include <string_view>

namespace dxp::inline model_api {

// Only data is ever changed. The rest follows from the data, unless the seeds hold it.
enum class InputRole {
  kData,
  kMask,       // Ones.
  kZeros,      // Segment ids, a mask of padding, or an empty cache with its switch.
  kPositions,  // 0, 1, 2 and so on.
  kLength,     // That of the data.
};

InputRole RoleOf(std::string_view name);

// Whether a 1 in the input marks a position that counts.
inline bool IsMask(std::string_view name) { return RoleOf(name) == InputRole::kMask; }

}  // namespace dxp::inline model_api
