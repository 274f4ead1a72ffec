// Measures what a number format loses on untouched seeds, and finds the places that lose too much.
// Mutants say nothing here: a search drives any sound model beyond its calibrated ranges.
#pragma once

#include "harnesses/models/verdict/sites.h"

namespace dxp::verdict {

// Fills in what only measured inputs have. `compared` has the comparison at each site that is no
// layer.
void MeasureLosses(const Sites& sites, Walk& walk,
                   const std::vector<std::optional<Comparison>>& compared, Readings& readings);

// As TwinCheck::FindLosses.
std::vector<Fault> FindLosses(const Sites& sites, const Readings& seeds, bool at_any_rate);

}  // namespace dxp::verdict
