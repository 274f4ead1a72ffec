#pragma once

#include "corpus/codec.h"
#include "corpus/error.h"
#include "harnesses/domains/table/facts.h"

namespace dxp {

// Reads any table with the schema's columns, and writes a CSV of those alone, with a header and one
// row. The facts go into each origin. Rows that are left out are reported to `messages`.
std::shared_ptr<const Codec> MakeTableCodec(Schema schema, Facts facts, Messages messages);

// The columns of a space whose kind is kTable.
const Schema& SchemaOf(const Space& space);

}  // namespace dxp
