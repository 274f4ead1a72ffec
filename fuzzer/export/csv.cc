#include "fuzzer/export/examples.h"
#include "harnesses/domains/table/schema.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp {
namespace {

Cells InputNames(const Space& space) {
  if (space.kind == InputKind::kSet) return {"features"};
  Cells names;
  if (space.kind == InputKind::kTable) {
    for (const Column& column : SchemaOf(space).columns) names.push_back(column.name);
  } else {
    for (int64_t i = 0; i < space.size(); ++i) names.push_back(fmt::format("x{}", i));
  }
  return names;
}

Cells InputCells(const Input& input, const Space& space) {
  if (space.kind == InputKind::kSet) return {fmt::format("{:.0f}", fmt::join(input.values, " "))};
  Cells cells;
  if (space.kind != InputKind::kTable) {
    for (const float value : input.values) cells.push_back(fmt::to_string(value));
    return cells;
  }
  const Schema& schema = SchemaOf(space);
  const Root& root = *input.origin.root;
  cells = RowOf(schema, root).cells;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Column& column = schema.columns[i];
    if (column.Differs(input.values, root.values)) cells[i] = column.Spell(input.values, cells[i]);
  }
  return cells;
}

std::string Line(Cells inputs, const Cells& targets) {
  inputs.insert(inputs.end(), targets.begin(), targets.end());
  return CsvLine(inputs);
}

}  // namespace

std::string EncodeCsv(const Review& review, const std::vector<Example>& examples) {
  const Cells inputs = InputNames(review.space);
  Cells targets = TargetNames(review);
  for (std::string& name : targets) {
    while (std::ranges::count(inputs, name) > 0) name.insert(0, "dxp_");
  }
  std::string text = Line(inputs, targets);
  for (const Example& example : examples)
    text += Line(InputCells(review.open(*example.source), review.space), TargetCells(example));
  return text;
}

}  // namespace dxp
