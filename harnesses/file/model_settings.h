#pragma once

#include "corpus/files.h"
#include "harnesses/file/table_reader.h"
#include "harnesses/harness_spec.h"

namespace dxp {

// Reads [defaults] and each [[model]] of a harness file.
void ReadModels(const TableReader& top, const Path& file, HarnessSpec& spec);

// A file that was written on Windows may have backslashes between folders.
Path Beside(const Path& file, std::string path);

}  // namespace dxp
