// Named arrays, for a model with several inputs. Only its data changes: numbers move and ids are
// swapped, and masks and lengths stay with their rows. See docs/inputs.md.

#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// The inputs of the port that the seeds give, if there are several. `seed` is the first seed's
// file, or empty.
std::vector<Field> FieldsFromSeeds(const Port& port, const Path& seed);

NamedDomain LoadArraysDomain(const HarnessSpec& spec, const std::vector<Field>& fields);

// The region that an input records. Null if it is not valid.
std::unique_ptr<Region> RegionOfArrays(const Input& input, const std::vector<Field>& fields);

}  // namespace dxp::inline domains
