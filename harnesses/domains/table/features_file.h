// The features file of a table: a line for each column. docs/tables.md lists the keys.
#pragma once

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {

// Whether the file has a header with `name` or other keys, unlike a set's list of names. Where it
// has only one column, the seeds decide: those of a set have a name on a line by itself.
bool DescribesColumns(const Path& file, const std::vector<Path>& seeds);

// Has at least one column. Throws an InputError.
Schema ReadFeaturesFile(const Path& file, const Messages& messages);

}  // namespace dxp::inline domains
