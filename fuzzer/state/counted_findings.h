#pragma once

// Findings past a cap have no artifact and no log line. Journals count them, so that a later run
// does not report them as new. A journal is named after a logged artifact, so it still matches its
// log after a move.

#include <functional>
#include <set>

#include "corpus/base/shared_files.h"

namespace dxp::state {

class CountedFindings {
 public:
  // Their paths start with `stem`.
  explicit CountedFindings(Path stem) : stem_(std::move(stem)) {}

  // For each mutant that a log lists and that holds. If it was logged under another rule, the name
  // is followed by the hash of today's, since what a journal counts cannot be judged again.
  void NoteArtifact(const std::string& name);

  // Before a mutant is logged. A journal in its name is left from a log that was deleted.
  void Clear(const std::string& name);

  // This process's journal, ready for the next line. `suffix` is that of its log.
  const Path& Own(const std::string& suffix);

  static std::string Line(uint64_t seed, const std::string& bucket);

  // Looks for journals that other processes have begun.
  void Find();

  // Hands over what the journals have gained.
  void Read(const std::function<void(uint64_t, const std::string&)>& take);

 private:
  Path stem_;
  std::string first_key_;
  std::set<std::string> keys_;
  std::multimap<std::string, Path> orphans_;
  std::map<Path, Tail> tails_;
  Path own_;
};

}  // namespace dxp::state
