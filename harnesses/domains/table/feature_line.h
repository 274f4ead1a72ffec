// One line of a features file. Every error gives the file, the line, the key and the cell.
#pragma once

#include "harnesses/domains/table/column.h"
#include "harnesses/domains/table/header.h"

namespace dxp {

// `name` comes first.
const Cells& FeatureKeys();

// The places of the keys that take a number, in a header that was found by FeatureKeys.
std::vector<size_t> NumericPlaces(const Header& header);

class FeatureLine {
 public:
  // `cells` is the row that the header's reader gave last. All three must outlive this.
  FeatureLine(const Header& header, const Cells& cells, const Notation& notation);

  std::string name() const { return Text("name"); }

  // Nothing for a column that the models do not see.
  std::optional<Column> ToColumn() const;

  [[noreturn]] void Fail(const std::string& key, const std::string& problem) const;

 private:
  std::string Text(const std::string& key) const;
  std::optional<Exact> Number(const std::string& key) const;
  bool Switch(const std::string& key) const;

  // The index of the value among `choices`, if there is one.
  std::optional<size_t> Choice(const std::string& key, const Cells& choices) const;

  void ReadCategories(Column& column) const;
  void ReadNumbers(Column& column) const;

  const Header& header_;
  const Cells& cells_;
  const Notation& notation_;
};

}  // namespace dxp
