// The corpus folder. It may hold the user's own files, so each process lists those that it wrote in
// a journal, `.dxp/created`, and only listed files are ever removed.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "corpus/base/files.h"
#include "corpus/lease.h"

namespace dxp::inline corpus {

// Where a corpus folder keeps the campaign's state.
inline Path StateFolder(const Path& corpus) { return corpus / ".dxp"; }

// Throws an InputError if the folder holds source code, which `corpus/` does in this project.
void RefuseSourceFolder(const Path& folder);

// The names of the files that any shard has written and none has removed.
std::set<std::string> CreatedNames(const Path& folder);

class Store {
 public:
  // Creates the folder if it is missing. `suffix` is a shard's.
  explicit Store(Path folder, const std::string& suffix = "");

  const Path& folder() const { return folder_; }

  // For this process's files in the state folder.
  const Lease& lease() const { return *lease_; }

  // Writes a file, unless one of that name exists. Returns its path.
  Path Add(const std::string& name, std::string_view bytes);

  // Whether this process wrote it, or any did before this one began.
  bool Owns(const Path& file) const;

  // Removes a file that this store owns.
  void Retire(const Path& file);

 private:
  void Note(char sign, const std::string& name);
  void Compact();

  Path folder_;
  std::shared_ptr<const Lease> lease_;
  Path journal_;
  std::set<std::string> owned_;
  size_t spare_lines_ = 0;  // Until the journal is compacted.
};

}  // namespace dxp::inline corpus
