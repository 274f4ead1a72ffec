// The files in which timm and Hugging Face keep a model's preprocessing.
#pragma once

#include "corpus/base/files.h"
#include "harnesses/models/api/spec.h"

namespace dxp::inline harness_file {

// Sets the steps from timm's config.json, a preprocessor_config.json, or a folder with either.
// Throws an InputError, also for a step that we lack.
void ReadPreprocessConfig(Path path, Preprocessing& steps);

}  // namespace dxp::inline harness_file
