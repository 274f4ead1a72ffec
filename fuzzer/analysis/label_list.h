// Labels as a file or a folder spells them, before they are matched to seeds and to classes.
#pragma once

#include "corpus/base/files.h"
#include "corpus/formats/csv.h"

namespace dxp::analysis {

struct LabelList {
  Path file;
  Cells words;
  Cells places;                // Of each word, as "file:line". Empty if the file has no lines.
  std::vector<Cells> columns;  // The others of a CSV. One of them may name the seeds.

  std::string PlaceOf(size_t row) const;
};

// `source` is a folder of class folders, a file, or FILE:NAME for one column or array of a file.
// Throws an InputError.
LabelList ReadLabelList(const std::string& source);

// Whether the bytes, which are not gzipped, are IDX, NPY or NPZ.
bool IsLabelArray(std::string_view bytes);
Cells ReadLabelArray(std::string_view bytes, const std::string& file, const std::string& member);

// The names by which a column or an array is known to hold labels, the likeliest first.
const Cells& UsualLabelNames();

}  // namespace dxp::analysis
