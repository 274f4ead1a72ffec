// Sentences, which a tokenizer turns into the ids that a model takes. See docs/inputs.md.

#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// Throws an InputError.
NamedDomain LoadTextDomain(const HarnessSpec& spec, const std::vector<Consumer>& consumers);

// Reads a text's artifact without a tokenizer. Nothing if the bytes are none.
std::optional<Input> ReadTextArtifact(std::string_view bytes, const Path& file);

// The region of the edits that an input records, whatever they are. Null if they are not valid.
std::unique_ptr<Region> RegionOfEdits(const Input& input);

}  // namespace dxp::inline domains
