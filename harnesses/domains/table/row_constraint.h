// The two constraints of a table. Each throws an InputError if no column is open to it.
#pragma once

#include "harnesses/domains/constraint.h"
#include "harnesses/domains/table/column_facts.h"

namespace dxp::inline domains {

// `columns`: each cell moves by its column's rules, and by at most `max_change` deviations. With a
// `total`, the moves of a row add up to at most that many. At most `max_columns` cells move, and
// they stay within the seeds' range. If that is infinite, neither limit holds, as in the rules that
// stored rows may record.
std::unique_ptr<Constraint> MakeColumnsConstraint(const Schema& schema, const Facts& facts,
                                                  double max_change, std::optional<double> total,
                                                  double max_columns);

// `protected`: the protected columns take any valid value, and no other changes.
std::unique_ptr<Constraint> MakeProtectedConstraint(const Schema& schema, const Facts& facts);

}  // namespace dxp::inline domains
