#pragma once

// From a command line that names artifacts, logs or their folders, to the files and the models.

#include "fuzzer/analysis/review.h"
#include "fuzzer/cli/flags.h"

namespace dxp::inline cli {

// Whether a campaign has left findings, or its record, in a folder.
bool HoldsFindings(const Path& folder);

// Each artifact that the paths name, once. Throws an InputError.
std::vector<analysis::Artifact> ListArtifacts(const std::vector<Path>& paths);

// Loads the models, with the first few artifacts for seeds.
LoadedHarness LoadFor(const Options& options, const std::vector<analysis::Artifact>& artifacts);

// The options with the models and settings that the campaign under a prefix recorded, if those
// files are still there. A recorded `cmd:` model is never run unasked, nor is PyTorch's loader.
std::optional<Options> WithRecordedModels(const Options& options, const std::string& prefix);

}  // namespace dxp::inline cli
