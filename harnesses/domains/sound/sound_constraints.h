// The two constraints of a sound.

#pragma once

#include "harnesses/domains/constraint.h"

namespace dxp::inline domains {

// `snr`: noise that stays this many decibels below the seed's own power.
std::unique_ptr<Constraint> MakeNoise(const Space& space, std::optional<double> snr);

// `gain`: up to this many decibels louder or quieter, and a little earlier or later.
std::unique_ptr<Constraint> MakeGain(const Space& space, std::optional<double> decibels);

// "noise at an SNR of 34.2 dB", or "gain -2.1 dB, shifted by 4.5 ms".
std::string DescribeSoundChange(const Input& input, int rate);

}  // namespace dxp::inline domains
