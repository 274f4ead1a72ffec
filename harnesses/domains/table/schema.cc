#include "harnesses/domains/table/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"

namespace dxp::inline domains {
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

uint64_t HashOf(const std::vector<Exact>& numbers) {
  // A long double has padding, so it is hashed as two doubles. Adding 0 makes -0 into 0.
  std::vector<double> parts;
  for (const Exact number : numbers) {
    const auto head = static_cast<double>(number);
    parts.insert(parts.end(), {head + 0, static_cast<double>(number - head) + 0});
  }
  return Hash({reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(double)});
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

Values ValuesOf(const Schema& schema, const std::vector<Exact>& numbers) {
  Values values(schema.width());
  for (size_t i = 0; i < numbers.size(); ++i) schema.columns[i].Put(numbers[i], values);
  return values;
}

// Root::text ends each field with a zero byte, which no text file holds.
RootPtr MakeRowRoot(const Schema& schema, const Row& row, std::string name) {
  std::string text;
  for (const std::string& cell : row.cells) (text += cell) += '\0';
  for (const Extra& extra : row.extras) {
    for (const std::string& field : {extra.name, extra.cell}) (text += field) += '\0';
  }
  return std::make_shared<const Root>(
      Root{ValuesOf(schema, row.numbers), std::move(name), HashOf(row.numbers), std::move(text)});
}

Row RowOf(const Schema& schema, const Root& root) {
  Row row;
  Cells& fields = row.cells;
  for (const auto field : std::views::split(root.text, '\0'))
    fields.emplace_back(field.begin(), field.end());
  for (size_t i = schema.columns.size(); i + 1 < fields.size(); i += 2)
    row.extras.push_back({fields[i], fields[i + 1]});
  fields.resize(schema.columns.size());
  return row;
}

}  // namespace dxp::inline domains
