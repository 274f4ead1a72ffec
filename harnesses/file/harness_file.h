// Harness files, in TOML. docs/harness-files.md lists the keys.
#pragma once

#include <string>
#include <vector>

#include "corpus/base/files.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline harness_file {

// Reads the preset of that name, or else the file. Paths in a file are relative to its folder.
// Throws an InputError.
HarnessSpec ReadHarness(const std::string& name);

// The text of a preset, or null.
const char* FindPreset(const std::string& name);

std::vector<std::string> PresetNames();

// The names of the 1,000 classes of ILSVRC 2012, in their usual order.
std::vector<std::string> ImageNetClasses();

}  // namespace dxp::inline harness_file
