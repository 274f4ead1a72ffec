#include "harnesses/domains/table/table_codec.h"

#include <absl/strings/escaping.h>

#include <cmath>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "corpus/base/json.h"
#include "corpus/formats/gzip.h"
#include "harnesses/domains/table/row_reader.h"

namespace dxp::inline domains {
namespace {

constexpr std::string_view kPrefix = "dxp1:";
constexpr size_t kMaxOriginBytes = size_t{64} << 20;

std::string HashOfNames(const Schema& schema) {
  std::string names;
  for (const Column& column : schema.columns) names += NameKey(column.name) + '\n';
  return Hex(Hash(names));
}

// Whole numbers are shorter without ".0".
Json Short(double number) {
  const bool whole = std::abs(number) < 0x1p53 && number == std::floor(number);
  return whole ? Json(static_cast<int64_t>(number)) : Json(number);
}

Json ToJson(const Facts& facts, const Schema& schema) {
  Json list = Json::array();
  for (size_t i = 0; i < facts.size(); ++i) {
    Json& item = list.emplace_back(Json::array());
    if (!facts[i]) continue;
    const char* type = facts[i]->binary ? "binary" : facts[i]->whole ? "whole" : "real";
    item = {type, Short(facts[i]->least), Short(facts[i]->most),
            schema.columns[i].std ? Json() : Json(facts[i]->deviation)};
  }
  return list;
}

RowOrigin FromJson(const Json& json) {
  RowOrigin origin{json.at("root"),
                   {json.at("cells")},
                   json.at("changed"),
                   {json.at("constraint"), json.at("bounds"), json.at("parameters")}};
  // Version 0.2.0 stored them, and one may be the label.
  for (const Json& extra : json.value("extras", Json::array()))
    origin.root.extras.push_back({extra.at(1), extra.at(2)});
  for (const Json& item : json.at("facts")) {
    std::optional<ColumnFacts>& facts = origin.facts.emplace_back();
    if (item.empty()) continue;
    facts = {item.at(0) != "real", item.at(0) == "binary", item.at(1), item.at(2),
             item.at(3).is_null() ? 0 : item.at(3).get<double>()};
  }
  return origin;
}

bool IsSound(const RowOrigin& origin, size_t columns) {
  const auto is_text = [](const Extra& extra) {
    return (extra.name + extra.cell).find('\0') == std::string::npos;
  };
  return origin.root.cells.size() == columns && origin.facts.size() == columns &&
         std::ranges::all_of(origin.root.extras, is_text);
}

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

std::string EncodeRowOrigin(const RowOrigin& origin, const Schema& schema) {
  const Json json = {{"root", origin.name},
                     {"columns", HashOfNames(schema)},
                     {"cells", origin.root.cells},
                     {"changed", origin.changed},
                     {"constraint", origin.rule.constraint},
                     {"bounds", origin.rule.bounds},
                     {"parameters", origin.rule.parameters},
                     {"facts", ToJson(origin.facts, schema)}};
  return std::string(kPrefix) + absl::WebSafeBase64Escape(Gzip(ToLine(json)));
}

RowOrigin DecodeRowOrigin(std::string_view cell, const Schema& schema, const std::string& where) {
  const auto damaged = [&] {
    return InputError("{}: `dxp_origin` is damaged. Without that column, the row is a new seed.",
                      where);
  };
  if (!cell.starts_with(kPrefix)) {
    const size_t colon = cell.find(':');
    if (!cell.starts_with("dxp") || colon > 8) throw damaged();
    throw InputError("{}: `dxp_origin` has version {}. Use a later dxp-fuzz.", where,
                     cell.substr(3, colon - 3));
  }
  RowOrigin origin;
  bool same_columns = false;
  try {
    std::string packed;  // It stays empty if the text is damaged, which Gunzip then reports.
    std::ignore = absl::WebSafeBase64Unescape(cell.substr(kPrefix.size()), &packed);
    const Json json = Json::parse(Gunzip(packed, where, kMaxOriginBytes));
    origin = FromJson(json);
    same_columns = json.at("columns") == HashOfNames(schema);
  } catch (const Json::exception&) {
    throw damaged();
  } catch (const InputError&) {
    throw damaged();
  }
  if (same_columns && !IsSound(origin, schema.columns.size())) throw damaged();
  for (size_t i = 0; same_columns && i < schema.columns.size(); ++i) {
    const std::optional<Exact> number = schema.columns[i].Read(origin.root.cells[i]);
    same_columns = number.has_value();
    origin.root.numbers.push_back(number.value_or(0));
  }
  if (same_columns) return origin;
  throw InputError(
      "{} was written for other columns than those in {}. Without `dxp_origin`, it is a new seed.",
      where, schema.file);
}

std::shared_ptr<const Codec> MakeTableCodec(Schema schema, Facts facts, Messages messages) {
  return std::make_shared<TableCodec>(std::move(schema), std::move(facts), std::move(messages));
}

const Schema& SchemaOf(const Space& space) {
  return dynamic_cast<const TableCodec&>(*space.codec).schema();
}

}  // namespace dxp::inline domains
