// A table's columns, and the way between a cell and the floats that stand for it.
#pragma once

#include <optional>

#include "corpus/base/input.h"
#include "corpus/base/space.h"
#include "corpus/formats/cells.h"

namespace dxp::inline domains {

enum class ColumnType { kInferred, kWhole, kReal, kBoolean, kCategorical };
enum class Change { kEither, kFixed, kIncrease, kDecrease };

// One line of the features file. Nothing here depends on the seeds, so a cell gives the same
// values in every run.
struct Column {
  std::string name;
  ColumnType type = ColumnType::kInferred;
  Change change = Change::kEither;
  bool is_protected = false;
  std::vector<std::string> categories;
  bool one_hot = false;
  std::optional<double> mean;
  std::optional<double> std;
  std::optional<Exact> min;
  std::optional<Exact> max;
  std::optional<double> step;   // A changed cell is a multiple of this.
  std::optional<double> limit;  // How far a cell may move, in its own units.

  size_t first = 0;  // Its place in Values.
  Exact offset = 0;  // Values hold the number less this, so that a float keeps the differences.

  size_t width() const { return one_hot ? categories.size() : 1; }
  bool is_choice() const {
    return type == ColumnType::kBoolean || type == ColumnType::kCategorical;
  }

  // The number, truth value or category's index in a plain cell.
  std::optional<Exact> Read(std::string_view cell) const;

  float ToValue(Exact number) const { return static_cast<float>(number - offset); }
  void Put(Exact number, Values& values) const;

  bool Differs(const Values& left, const Values& right) const;

  // A cell that Read and Put turn into these values, in the manner of the cell `like`.
  std::string Spell(const Values& values, std::string_view like) const;
};

struct Schema {
  std::string file;
  std::vector<Column> columns;  // Those that the models see.
  Cells names;                  // Of all lines, the ignored ones too.

  size_t width() const { return columns.back().first + columns.back().width(); }
  bool standardises() const;
};

// What is left of a name without case, blanks, hyphens and underscores.
std::string NameKey(std::string_view name);

// A seed's row with every cell as its file had it.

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

}  // namespace dxp::inline domains
