#pragma once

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

// Equal scores are a tie even if the least margin is 0.
inline bool Reaches(float margin, float least) { return margin > 0 && margin >= least; }

}  // namespace dxp::inline oracles
