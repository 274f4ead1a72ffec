#pragma once

// Writes findings as training data. docs/triage.md has the formats and the choice of labels.

#include "fuzzer/review/review.h"

namespace dxp {

// Throws an InputError if -export cannot take inputs of this space, or would replace a file that
// the run reads or that is no unedited export. It is for before a search, so that the error does
// not wait for its end.
void CheckExport(const Options& options, const Space& space);

// FILE.npz, FILE.csv, or else a folder of images by class. Throws an InputError.
void Export(const Review& review, const Path& path);

}  // namespace dxp
