#pragma once

// The HTML report: one file that needs no other, and no network. docs/triage.md describes it.

#include "fuzzer/analysis/review.h"

namespace dxp::output {

// Throws an InputError if `file` exists, and is neither empty nor an unedited report.
void CheckReportPath(const Path& file);

// Adds what the campaigns under the review's prefix recorded about themselves. An artifact or a
// record that cannot be read is left out, and the page says so. Throws an InputError.
void WriteReport(const analysis::Review& review, const Path& file);

}  // namespace dxp::output
