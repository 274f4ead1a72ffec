// Token ids name rows of a table, so the next number is no nearer to a token than any other. They
// change only by swaps: a few places take tokens that the seeds use.
#pragma once

#include "harnesses/domains/constraint.h"
#include "harnesses/seeds/sample.h"

namespace dxp::inline domains {

inline constexpr std::string_view kTokens = "tokens";

// Whether the inputs are tensors that some model looks up in a table.
bool TakesTokens(const std::vector<Consumer>& consumers, const Space& space);

// Whether there are fractions among the values, so that only some of them can be ids.
bool HasFractions(const Values& values);

// Swaps at most `bound` tokens for others of the samples' seeds, padding included. With `by_place`,
// a place takes only tokens that seeds have there. Throws an InputError if the space, the seeds or
// the bound do not suit it.
std::unique_ptr<Constraint> MakeTokens(const Space& space, std::optional<double> bound,
                                       const std::vector<Sample>& samples, bool by_place);

// The region of the swaps that lead from an input's seed to it, whatever their tokens are.
std::unique_ptr<Region> RegionOfSwaps(const Input& input, const Space& space);

}  // namespace dxp::inline domains
