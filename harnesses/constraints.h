// Chooses the domain and the constraints that a harness works with.
#pragma once

#include "harnesses/domains/named_domain.h"
#include "harnesses/harness.h"

namespace dxp::inline harnesses {

// The constraints of tables, sets, texts and sounds, and the bounds in HarnessSpec::bounds that are
// not named after one of them.
std::vector<std::string> NamedConstraints();
std::vector<std::string> NamedBounds();

// Throws an InputError unless the model takes as many values as the features file describes.
void CheckWidth(const Consumer& consumer, const Space& space, const std::string& features);

// Nothing if the inputs are images or tensors. The settings, the first seed and the models' inputs
// tell. Throws an InputError.
std::optional<NamedDomain> LoadNamedDomain(const HarnessSpec& spec,
                                           const std::vector<Consumer>& consumers,
                                           const SeedSources& sources, const Messages& messages);

// The constraints on images or tensors: those that the user names, or else the one that suits the
// input. The harness needs only its space and its models. Throws an InputError.
std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const Harness& harness,
                                                           const std::vector<Sample>& samples,
                                                           const Probes& probes,
                                                           const LoadOptions& options);

// The region that an artifact was found in, by the constraint and bounds that it records, whatever
// the harness allows today. Throws an InputError that names the file.
std::unique_ptr<Region> RecordedRegion(const Harness& harness, HarnessSpec spec, const Path& file,
                                       const Input& input);

}  // namespace dxp::inline harnesses
