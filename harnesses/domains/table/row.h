// A seed's row with every cell as its file had it.
#pragma once

#include "corpus/input.h"
#include "harnesses/domains/table/column.h"

namespace dxp {

// A cell that the models do not see, such as a label or an identifier. It may be private, and
// is never stored.
struct Extra {
  std::string name;
  std::string cell;
};

struct Row {
  Cells cells;                 // One for each column. Numbers are plain.
  std::vector<Exact> numbers;  // What they mean.
  std::vector<Extra> extras;
};

Values ValuesOf(const Schema& schema, const std::vector<Exact>& numbers);

// A root that keeps the row's cells, and whose hash is that of its exact numbers.
RootPtr MakeRowRoot(const Schema& schema, const Row& row, std::string name);

// The cells and extras of such a root.
Row RowOf(const Schema& schema, const Root& root);

}  // namespace dxp
