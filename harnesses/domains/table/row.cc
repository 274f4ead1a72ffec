#include "harnesses/domains/table/row.h"

#include <ranges>

#include "corpus/hash.h"

namespace dxp {
namespace {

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

}  // namespace dxp
