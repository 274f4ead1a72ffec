#pragma once

// Brings artifacts and their log lines to the disk in batches, since a sync costs as much as
// hundreds of runs. Nothing is announced before it is there.

#include <functional>
#include <mutex>

#include "corpus/base/files.h"
#include "corpus/base/pace.h"

namespace dxp {

class ArtifactWriter {
 public:
  void AddArtifact(const Path& file, std::string bytes, const Path& log, std::string line,
                   std::function<void()> announce);

  // For a finding that gets no file.
  void AddCount(const Path& journal, std::string line);

  // Any thread may call it.
  void Flush();

  // Flushes as often as that is cheap.
  void FlushIfDue();

 private:
  struct Batch {
    std::map<Path, std::string> artifacts;
    std::map<Path, std::vector<std::string>> logs;
    std::map<Path, std::vector<std::string>> journals;
    std::vector<std::function<void()>> announcements;
  };

  std::mutex mutex_;
  Batch batch_;
  Pace pace_{0.03};
};

}  // namespace dxp
