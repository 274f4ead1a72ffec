#include "corpus/base/space.h"

#include <fmt/format.h>

namespace dxp::inline base {

std::string Describe(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    if (!text.empty()) text += 'x';
    text += size < 0 ? "N" : std::to_string(size);
  }
  return text.empty() ? "scalar" : text;
}

std::string Describe(InputKind kind, const Shape& shape) {
  if (kind == InputKind::kTensor) return fmt::format("a {} tensor", Describe(shape));
  if (kind == InputKind::kTable) return fmt::format("a row of {} values", shape[0]);
  if (kind == InputKind::kSet) return fmt::format("a set out of {} features", shape[0]);
  return fmt::format("{}x{} {}", shape[1], shape[0], shape[2] == 1 ? "grey" : "RGB");
}

}  // namespace dxp::inline base
