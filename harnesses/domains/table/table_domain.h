// Rows of a table, whose columns a features file describes. See docs/tables.md.
#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// Whether the harness says so, or else its features file describes columns.
bool IsTable(const InputSpec& input, const SeedSources& sources = {});

// Reads the features file, and the seeds for what that leaves out. Throws an InputError.
NamedDomain LoadTableDomain(const HarnessSpec& spec, const SeedSources& sources,
                            const Messages& messages);

}  // namespace dxp::inline domains
