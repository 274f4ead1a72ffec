#include "harnesses/domains/table/row_origin.h"

#include <cmath>

#include "corpus/error.h"
#include "corpus/formats/base64.h"
#include "corpus/formats/gzip.h"
#include "corpus/hash.h"
#include "corpus/json.h"

namespace dxp {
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
  return std::string(kPrefix) + ToBase64(Gzip(ToLine(json)));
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
    const Json json = Json::parse(
        Gunzip(FromBase64(cell.substr(kPrefix.size())).value_or(""), where, kMaxOriginBytes));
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

}  // namespace dxp
