// The `dxp_origin` cell: "dxp1:" and then gzipped JSON in Base64, which no spreadsheet alters.
// docs/tables.md has the fields.
#pragma once

#include <map>

#include "harnesses/domains/table/facts.h"
#include "harnesses/domains/table/row.h"

namespace dxp {

struct RowOrigin {
  std::string name;
  Row root;
  std::map<size_t, std::string> changed;  // The cells that were written instead, by column.
  Rule rule;
  Facts facts;
};

// The root's extras are left out.
std::string EncodeRowOrigin(const RowOrigin& origin, const Schema& schema);

// Throws an InputError that starts with `where`.
RowOrigin DecodeRowOrigin(std::string_view cell, const Schema& schema, const std::string& where);

}  // namespace dxp
