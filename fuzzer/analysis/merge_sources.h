#pragma once

// The files that a merge looks at. Each is read when its turn comes, and then forgotten.

#include <set>

#include "harnesses/harness.h"

namespace dxp::analysis {

struct MergeSource {
  Path file;
  std::string name;  // Within its folder.
  bool data_set = false;
};

// The files of a folder, or the file that the path names.
std::vector<MergeSource> ListSources(const Path& path, bool data_set);

// Changes when the file does.
std::string Fingerprint(const MergeSource& source);

// One input of a file.
struct SourceRow {
  RootRef root;
  InputPtr mutant;  // Null for a seed.
};

class SourceReader {
 public:
  SourceReader(const Harness& harness, InputSpec spec, size_t max_seeds, size_t memory,
               Messages messages);

  // A file that cannot be read has no rows, and gets a warning. Throws an InputError for a data
  // set that cannot, and for inputs that do not suit the models.
  std::vector<SourceRow> Read(const MergeSource& source);

  size_t unreadable() const { return unreadable_.size(); }

 private:
  const Harness& harness_;
  InputSpec spec_;
  size_t max_seeds_;
  size_t memory_;
  Messages messages_;
  std::set<Path> unreadable_;
};

}  // namespace dxp::analysis
