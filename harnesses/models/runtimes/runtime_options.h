// Reads ModelSpec::options. Every failure throws an InputError that names the model.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"

namespace dxp::inline runtimes {

// Refuses any option that is not among `known`.
void CheckOptions(const ModelSpec& spec, const std::vector<std::string>& known);

// A whole number from 1 to `most`.
std::optional<int64_t> CountOption(const ModelSpec& spec, const std::string& name, int64_t most);

// Sizes with an x between them: 1x3x224x224.
std::optional<Shape> ShapeOption(const ModelSpec& spec, const std::string& name);

// How long one run of the model may take: the option `timeout`.
std::chrono::seconds TimeoutOption(const ModelSpec& spec,
                                   std::chrono::seconds otherwise = std::chrono::minutes(1));

}  // namespace dxp::inline runtimes
