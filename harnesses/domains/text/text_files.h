// Texts as users save them: a line each, a column of a table, or JSON Lines.

#pragma once

#include <string>
#include <vector>

#include "corpus/base/files.h"

namespace dxp::inline domains {

struct Line {
  std::string text;
  std::string where;  // "file:line"
};

// `text` is the file's content, and its name tells the format. Empty rows are passed over. Throws
// an InputError.
std::vector<Line> ReadTexts(const std::string& text, const Path& file, size_t most);

}  // namespace dxp::inline domains
