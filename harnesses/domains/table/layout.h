// Where a schema's columns are in one file.
#pragma once

#include "harnesses/domains/table/column.h"
#include "harnesses/domains/table/header.h"

namespace dxp {

// By name, with a place for every column; nothing if the file has no header. Throws an InputError
// if it has one that lacks a column.
std::optional<Header> MatchByName(std::string_view text, const std::string& file,
                                  const Schema& schema);

// By position. Throws an InputError unless the file has a cell for each line of the features file.
// A header that numbers the columns from 0 is passed over. If it may as well be data it is kept,
// and `doubt` gets a sentence for the user.
Header MatchByPosition(std::string_view text, const std::string& file, const Schema& schema,
                       std::string& doubt);

}  // namespace dxp
