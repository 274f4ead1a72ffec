#pragma once

// Neuron ranges in a state folder, under a hash of the model, its preprocessing and its layers.

#include <optional>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "coverage/profile.h"
#include "harnesses/models/api/model.h"
#include "fuzzer/state/workdir.h"

namespace dxp {

// A damaged one gets a warning. It is no loss, since it can be measured again.
std::optional<Profile> LoadRanges(const Workdir& workdir, const ModelInfo& model,
                                   const Messages& messages);

// Without `replace`, the first of the processes that start together stores its ranges, and the
// others find those in `profile` afterwards.
void SaveRanges(const Workdir& workdir, const ModelInfo& model, bool replace, Profile& profile);

}  // namespace dxp
