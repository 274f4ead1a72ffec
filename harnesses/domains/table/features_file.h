// The features file of a table: a line for each column. docs/tables.md lists the keys.
#pragma once

#include "corpus/error.h"
#include "corpus/files.h"
#include "harnesses/domains/table/column.h"

namespace dxp {

// Whether the file has a header with `name` or other keys, unlike a list of names.
bool DescribesColumns(const Path& file);

// Has at least one column. Throws an InputError.
Schema ReadFeaturesFile(const Path& file, const Messages& messages);

}  // namespace dxp
