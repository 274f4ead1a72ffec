#pragma once

// Tells the outputs that dxp-fuzz wrote, and that nobody has edited since, from all other files.
// Only those, and empty files, may be replaced.
//
// A format with room for a comment carries a seal: its last bytes hold the hash of those before.
// CSV has no such room, and neither has a folder, so their hashes go in a hidden file beside them.

#include <set>
#include <vector>

#include "corpus/base/files.h"

namespace dxp::output {

inline constexpr size_t kSealBytes = 35;

// Appends kSealBytes bytes, which are a comment in HTML.
std::string Sealed(std::string bytes);
bool IsSealed(std::string_view bytes);

// The file FOLDER/.dxp-outputs, with a line for each name and content that was written there.
// Lines are only added, and before their files, so a write that is cut short leaves no file that
// looks foreign.
class Receipts {
 public:
  explicit Receipts(Path folder);

  // `name` is relative to the folder.
  bool Has(const Path& name, std::string_view bytes) const;

  // Creates or replaces each file, whatever is there.
  void Write(const std::vector<std::pair<Path, std::string>>& files);

 private:
  Path folder_;
  std::set<std::string> lines_;
};

// Where a write to `path` lands: the file behind it, if it is a symbolic link.
Path BehindLink(const Path& path);

// The content of a file that a write would replace, or nothing if it is missing or empty. Throws
// the error of RefuseToReplace if it cannot be one of ours: it is too large, or no regular file.
std::string ContentToReplace(const Path& file, std::string_view flag);

// Throws the InputError for a file that is not ours to replace.
[[noreturn]] void RefuseToReplace(const Path& file, std::string_view flag);

}  // namespace dxp::output
