// Clips of sound, for models that take a waveform. See docs/inputs.md.

#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// Throws an InputError.
NamedDomain LoadSoundDomain(const HarnessSpec& spec, const std::vector<Consumer>& consumers);

// `name` is "snr" or "gain".
std::unique_ptr<Constraint> MakeSoundConstraint(const std::string& name, const Space& space,
                                                std::optional<double> bound);

}  // namespace dxp::inline domains
