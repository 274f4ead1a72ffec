#pragma once

#include <map>

#include "corpus/base/error.h"
#include "corpus/formats/codec.h"
#include "harnesses/domains/table/column_facts.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {

// The `dxp_origin` cell: "dxp1:" and then gzipped JSON in Base64, which no spreadsheet alters.
// docs/tables.md has the fields.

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

// Reads any table with the schema's columns, and writes a CSV of those alone, with a header and one
// row. The facts go into each origin. Rows that are left out are reported to `messages`.
std::shared_ptr<const Codec> MakeTableCodec(Schema schema, Facts facts, Messages messages);

// The columns of a space whose kind is kTable.
const Schema& SchemaOf(const Space& space);

}  // namespace dxp::inline domains
