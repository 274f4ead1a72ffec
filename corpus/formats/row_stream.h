// Reads a large IDX or NPY file, gzipped or not, a few rows at a time.
#pragma once

#include <memory>

#include "corpus/base/files.h"
#include "corpus/formats/npy.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): it is zlib's.

namespace dxp::inline formats {

class RowStream {
 public:
  // Null for a file that is small, of another format, or unsound. Decode deals with those.
  static std::unique_ptr<RowStream> Open(const Path& file);

  bool is_idx() const { return count_digits_ == 0; }
  size_t rows() const { return rows_; }

  // The next rows, at least one and at most `most`. Throws an InputError.
  NpyArray Next(size_t most);

 private:
  explicit RowStream(Path file);

  bool Append(std::string& bytes, size_t count);
  bool ReadIdxHeader();
  bool ReadNpyHeader();
  std::string HeaderFor(size_t rows) const;

  Path file_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
  std::string header_;
  size_t count_at_ = 4;  // Where the header has the number of rows.
  size_t count_digits_ = 0;
  size_t rows_ = 0;
  double row_bytes_ = 0;
};

}  // namespace dxp::inline formats
