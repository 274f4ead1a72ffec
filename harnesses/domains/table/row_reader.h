// Reads a table's rows by the columns of a schema.
#pragma once

#include "corpus/base/error.h"
#include "harnesses/domains/table/header.h"
#include "harnesses/domains/table/schema.h"

namespace dxp::inline domains {

inline constexpr std::string_view kOriginColumn = "dxp_origin";

// Everything throws an InputError with the file and line.
class RowReader {
 public:
  // The text and the schema must outlive it.
  RowReader(std::string_view text, const std::string& file, const Schema& schema);

  // Reads the next row that has all its values.
  bool Next(Row& row);

  // Of the row that was read last: its number among the data rows from 0, whether it is the
  // file's only one, its origin cell if any, and "file:line".
  size_t index() const { return data_rows_ - 1; }
  bool IsAlone() const;
  std::string_view origin() const;
  std::string Where() const { return header_.rows.Where(); }

  // Says how many rows Next has passed over, and why. Empty if none.
  std::string Skipped() const;

  // Says that the first row may be a header. Empty if there is no doubt.
  const std::string& doubt() const { return doubt_; }

 private:
  bool ReadCell(const Column& column, std::string_view cell, Row& row) const;
  bool ReadRow(Row& row);
  bool Skip(const std::string& reason);

  const Schema& schema_;
  bool named_ = true;  // Whether the file has a header of its own.
  std::string doubt_;
  Header header_;
  Notation notation_;
  size_t least_cells_ = 0;
  size_t origin_place_ = kAbsent;
  std::vector<size_t> extra_places_;
  Cells cells_;
  size_t data_rows_ = 0;
  size_t skipped_ = 0;
  std::string first_skipped_;
};

}  // namespace dxp::inline domains
