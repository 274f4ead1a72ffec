#include "harnesses/domains/table/column.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "corpus/text.h"

namespace dxp {
namespace {

// A spreadsheet turns "true" into "TRUE" and "01" into "1", so a near match counts if it is alone.
std::optional<Exact> FindCategory(const Cells& categories, std::string_view cell) {
  const auto same = std::ranges::find(categories, cell);
  if (same != categories.end()) return same - categories.begin();
  const auto near = [lower = Lower(cell), number = ParseExact(cell)](const std::string& category) {
    return Lower(category) == lower || (number && ParseExact(category) == number);
  };
  if (std::ranges::count_if(categories, near) != 1) return std::nullopt;
  return std::ranges::find_if(categories, near) - categories.begin();
}

}  // namespace

std::optional<Exact> Column::Read(std::string_view cell) const {
  if (type == ColumnType::kCategorical) return FindCategory(categories, cell);
  if (const auto number = ParseExact(cell)) return number;
  return ParseTruth(cell);
}

void Column::Put(Exact number, Values& values) const {
  if (!one_hot) {
    values[first] = ToValue(number);
    return;
  }
  for (size_t i = 0; i < width(); ++i) values[first + i] = i == number ? 1 : 0;
}

bool Column::Differs(const Values& left, const Values& right) const {
  return !std::equal(&left[first], &left[first] + width(), &right[first]);
}

std::string Column::Spell(const Values& values, std::string_view like) const {
  const float* value = &values[first];
  if (one_hot) return categories[std::max_element(value, value + width()) - value];
  if (type == ColumnType::kCategorical) return categories.at(static_cast<size_t>(*value));
  if (ParseTruth(like) && (*value == 0 || *value == 1)) return SpellTruth(*value == 1, like);

  Exact number = offset + *value;
  if (step) {
    const Exact multiple = offset + (std::round(*value / *step) * *step);
    if (ToValue(multiple) == *value) number = multiple;
  }
  if (number == std::floor(number)) return fmt::format("{:.0f}", number + 0);
  constexpr int kAllDigits = 17;
  for (int digits = 1;; ++digits) {
    const Exact rounded = *ParseExact(fmt::format("{:.{}g}", static_cast<double>(number), digits));
    if (ToValue(rounded) == *value || digits == kAllDigits)
      return fmt::to_string(static_cast<double>(rounded));
  }
}

bool Schema::standardises() const {
  return std::ranges::any_of(columns, [](const Column& column) { return column.mean.has_value(); });
}

std::string NameKey(std::string_view name) {
  std::string key = Lower(Bare(name));
  std::erase_if(key, [](char letter) {
    return letter == ' ' || letter == '_' || letter == '-' || letter == '\n';
  });
  return key;
}

}  // namespace dxp
