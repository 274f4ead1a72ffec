#pragma once

#include <algorithm>
#include <cmath>

#include "harnesses/oracles/oracle.h"

namespace dxp::inline oracles {

std::unique_ptr<Oracle> MakeTopOne(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeTopK(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeRegression(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeSteering(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeCosine(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeRelativeError(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeSteadyLabel(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeFinite(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeBoxes(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeMask(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeTokenLabels(const OracleSpec& spec);
std::unique_ptr<Oracle> MakeTranscript(const OracleSpec& spec);

inline float LogOdds(float probability) {
  const float within = std::clamp(probability, 1e-6F, 1 - 1e-6F);
  return std::log(within / (1 - within));
}

// The name of a class, or else its number.
inline std::string NameIn(const OracleSpec& spec, int label) {
  return label >= 0 && label < std::ssize(spec.names) ? spec.names[label] : std::to_string(label);
}

// Equal scores are a tie even if the least margin is 0.
inline bool Reaches(float margin, float least) { return margin > 0 && margin >= least; }

}  // namespace dxp::inline oracles
