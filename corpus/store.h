// The corpus folder. It may hold the user's own files, so a journal in `.dxp/created` lists those
// that a campaign wrote, and only they are ever removed.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "corpus/files.h"

namespace dxp {

// Where a corpus folder keeps the campaign's state.
inline Path StateFolder(const Path& corpus) { return corpus / ".dxp"; }

// Throws an InputError if the folder holds source code, which `corpus/` does in this project.
void RefuseSourceFolder(const Path& folder);

class Store {
 public:
  // Creates the folder if it is missing.
  explicit Store(Path folder);

  // Writes a file, unless one of that name exists. Returns its path.
  Path Add(const std::string& name, std::string_view bytes);

  bool Owns(const Path& file) const;

  // Removes a file that this store owns.
  void Retire(const Path& file);

 private:
  Path folder_;
  Path journal_;
  std::set<Path> owned_;
};

}  // namespace dxp
