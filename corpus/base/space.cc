#include "corpus/base/space.h"

#include <fmt/format.h>

#include <algorithm>

namespace dxp::inline base {

int64_t CountOpenSizes(const std::vector<Field>& fields) {
  int64_t count = 0;
  for (const Field& field : fields) count += std::ranges::count(field.shape, -1);
  return count;
}

std::vector<FieldPlace> PlacesOf(const std::vector<Field>& fields, std::span<const float> row) {
  std::vector<FieldPlace> places;
  size_t next_size = 0;
  int64_t first = CountOpenSizes(fields);
  for (const Field& field : fields) {
    Shape shape = field.shape;
    for (int64_t& size : shape) {
      if (size < 0) size = static_cast<int64_t>(row[next_size++]);
    }
    first += places.emplace_back(shape, first, Volume(shape) * field.depth()).size;
  }
  return places;
}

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
  if (kind == InputKind::kArrays) return "a set of named arrays";
  if (kind == InputKind::kText) return "a text";
  if (kind == InputKind::kSound) return "a sound";
  if (kind == InputKind::kTable) return fmt::format("a row of {} values", shape[0]);
  if (kind == InputKind::kSet) return fmt::format("a set out of {} features", shape[0]);
  return fmt::format("{}x{} {}", shape[1], shape[0], shape[2] == 1 ? "grey" : "RGB");
}

}  // namespace dxp::inline base
