// What the user's data shows about the columns, where the features file is silent.
#pragma once

#include <optional>

#include "harnesses/domains/table/schema.h"
#include "harnesses/seeds/seeds.h"

namespace dxp::inline domains {

struct ColumnFacts {
  bool whole = true;
  bool binary = false;  // It holds truth values, or both 0 and 1 and nothing else.
  double least = 0;
  double most = 0;
  double deviation = 0;
};

// One for each column; nothing for a column that never changes, or where there is no data.
using Facts = std::vector<std::optional<ColumnFacts>>;

// Takes them from every row of the seed files, whatever -max_seeds says. If all rows are our own,
// as in a replay or a resume without seeds, their origins tell what the data showed.
Facts GatherFacts(const Schema& schema, const SeedSources& sources);

}  // namespace dxp::inline domains
