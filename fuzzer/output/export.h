// Writes findings as training data. docs/triage.md has the formats and the choice of labels.
#pragma once

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// Whether the export is a folder of images. Throws an InputError if it cannot take these inputs.
bool ExportsFolder(const Path& path, const Space& space);

// Throws an InputError if the export would replace anything but an unedited earlier one. It is for
// before a search, so that the error does not wait for its end.
void CheckExportPath(const Path& path, const Space& space);

// FILE.npz, FILE.csv, or else a folder of images by class. Throws an InputError.
void Export(const analysis::Review& review, const Path& path);

}  // namespace dxp::output
