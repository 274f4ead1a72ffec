#pragma once

#include "corpus/base/error.h"
#include "harnesses/models/api/twin_check.h"

namespace dxp::verdict {

// `partners` has, for each output of the reference, the place of the twin's that stands for it. The
// models must outlive the result. There must be a seed.
std::unique_ptr<TwinCheck> MakeTwinCheck(const Model& reference, const Model& twin,
                                         const std::vector<std::optional<size_t>>& partners,
                                         const std::vector<Values>& seeds,
                                         const Messages& messages);

}  // namespace dxp::verdict
