// Rows of a table, whose columns a features file describes. See docs/tables.md.
#pragma once

#include "harnesses/domains/named_domain.h"

namespace dxp::inline domains {

// Whether the harness says so, or else its features file describes columns.
bool IsTable(const InputSpec& input, const SeedSources& sources = {});

// Whether a model has an input for each column, as scikit-learn's pipelines have.
bool TakesColumns(const Port& port);

// Reads the features file or else the reference's inputs, and the seeds for what those leave out.
// Throws an InputError.
NamedDomain LoadTableDomain(const HarnessSpec& spec, const Consumer& reference,
                            const SeedSources& sources, const Messages& messages);

}  // namespace dxp::inline domains
