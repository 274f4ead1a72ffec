// Measures what a number format loses on untouched seeds, and finds the places that lose too much.
// Mutants say nothing here: a search drives any sound model beyond its calibrated ranges.
#pragma once

#include "harnesses/models/verdict/sites.h"

namespace dxp::verdict {

// Makes room for what only measured inputs have, and fills it in for one site. A site that is no
// layer must have been `compared`.
void BeginLosses(const Sites& sites, Readings& readings);
void MeasureLosses(const Sites& sites, size_t place, Walk& walk,
                   const std::optional<Comparison>& compared, Readings& readings);

// As TwinCheck::FindLosses.
std::vector<Fault> FindLosses(const Sites& sites, const Readings& seeds, bool at_any_rate);

}  // namespace dxp::verdict
