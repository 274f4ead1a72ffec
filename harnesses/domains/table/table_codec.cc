#include "harnesses/domains/table/table_codec.h"

#include <cmath>

#include "harnesses/domains/table/row_origin.h"
#include "harnesses/domains/table/row_reader.h"

namespace dxp {
namespace {

// A spreadsheet saves the digits that it shows, as few as six: 1.23457E+11.
void RestoreDigits(const RowOrigin& origin, const Schema& schema, Row& row) {
  constexpr Exact kSixDigits = 5e-6;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const auto changed = origin.changed.find(i);
    const std::optional<Exact> written =
        ParseExact(changed == origin.changed.end() ? origin.root.cells[i] : changed->second);
    if (!written || schema.columns[i].is_choice()) continue;
    // It shows a whole number in full, but holds only 15 digits of one.
    const Exact loss = row.cells[i].find_first_of(".eE") != std::string::npos           ? kSixDigits
                       : std::abs(*written) >= 1e15 || *written != std::floor(*written) ? 1e-14
                                                                                        : 0;
    if (std::abs(row.numbers[i] - *written) <= loss * std::abs(*written)) row.numbers[i] = *written;
  }
}

class TableCodec : public Codec {
 public:
  TableCodec(Schema schema, Facts facts, Messages messages)
      : schema_(std::move(schema)), facts_(std::move(facts)), messages_(std::move(messages)) {}

  std::vector<Record> Decode(std::string_view bytes, const Path& file, const std::string& name,
                             size_t most) const override {
    const std::string text = TableText(bytes, file.string());
    RowReader reader(text, file.string(), schema_);
    std::vector<Record> records;
    for (Row row; most > 0 && reader.Next(row);) {
      if (!reader.origin().empty()) {
        RowOrigin origin = DecodeRowOrigin(reader.origin(), schema_, reader.Where());
        RestoreDigits(origin, schema_, row);
        const RootPtr root = MakeRowRoot(schema_, origin.root, origin.name);
        records.push_back({{ValuesOf(schema_, row.numbers), {root, std::move(origin.rule)}}, true});
        continue;
      }
      const RootPtr root = MakeRowRoot(
          schema_, row, reader.IsAlone() ? name : fmt::format("{}#{}", name, reader.index()));
      records.push_back({{root->values, {root}}});
      --most;
    }
    const std::string skipped = reader.Skipped();
    if (records.empty()) {
      throw InputError("{} has no complete rows.{}", file.string(),
                       skipped.empty() ? "" : " " + skipped);
    }
    if (!reader.doubt().empty()) messages_.warning(reader.doubt());
    if (!skipped.empty()) messages_.warning(skipped);
    return records;
  }

  std::string Encode(const Input& input) const override {
    const Root& root = *input.origin.root;
    RowOrigin origin{root.name, RowOf(schema_, root), {}, input.origin.rule, facts_};
    origin.changed = ChangedCells(input, origin.root);
    Cells names;
    Cells cells = origin.root.cells;
    for (const Column& column : schema_.columns) names.push_back(column.name);
    for (const auto& [column, cell] : origin.changed) cells[column] = cell;
    names.emplace_back(kOriginColumn);
    cells.push_back(EncodeRowOrigin(origin, schema_));
    const std::string text = CsvLine(names) + CsvLine(cells);
    // Without the mark, Excel takes UTF-8 for the local code page.
    const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
    return ascii ? text : "\xef\xbb\xbf" + text;
  }

  const Schema& schema() const { return schema_; }

  std::string extension() const override { return ".csv"; }

  std::vector<std::string> Changes(const Input& input) const override {
    const Row root = RowOf(schema_, *input.origin.root);
    std::vector<std::string> changes;
    for (const auto& [column, cell] : ChangedCells(input, root)) {
      changes.push_back(
          fmt::format("{}: {} → {}", schema_.columns[column].name, root.cells[column], cell));
    }
    return changes;
  }

 private:
  std::map<size_t, std::string> ChangedCells(const Input& input, const Row& root) const {
    std::map<size_t, std::string> changed;
    for (size_t i = 0; i < schema_.columns.size(); ++i) {
      const Column& column = schema_.columns[i];
      if (column.Differs(input.values, input.origin.root->values))
        changed[i] = column.Spell(input.values, root.cells[i]);
    }
    return changed;
  }

  Schema schema_;
  Facts facts_;
  Messages messages_;
};

}  // namespace

std::shared_ptr<const Codec> MakeTableCodec(Schema schema, Facts facts, Messages messages) {
  return std::make_shared<TableCodec>(std::move(schema), std::move(facts), std::move(messages));
}

const Schema& SchemaOf(const Space& space) {
  return dynamic_cast<const TableCodec&>(*space.codec).schema();
}

}  // namespace dxp
