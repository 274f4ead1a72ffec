// The names of all that a campaign keeps on disk. docs/formats.md describes the files.
// Each process writes files of its own, which a `suffix` such as ".3" tells apart. The functions in
// the plural list the files of all processes that exist, sorted.
#pragma once

#include "corpus/base/shared_files.h"
#include "corpus/formats/formats.h"
#include "corpus/store.h"

namespace dxp::state {

class Workdir {
 public:
  // `corpus` is empty if there is no corpus folder.
  explicit Workdir(std::string artifact_prefix, Path corpus = {})
      : prefix_(std::move(artifact_prefix)), corpus_(std::move(corpus)) {}

  // The campaign that an artifact folder, a log or an artifact belongs to.
  static Workdir Of(const Path& path);

  const std::string& prefix() const { return prefix_; }
  const Path& corpus() const { return corpus_; }

  // Under the artifact prefix. An input is named by its encoded bytes.
  Path Artifact(std::string_view bytes, const Space& space) const {
    return Artifact(FileName(bytes, space));
  }
  Path Artifact(const std::string& name) const { return prefix_ + "crash-" + name; }
  Path Suspect(const std::string& name) const { return prefix_ + "suspect-" + name; }
  Path Minimized(const std::string& name) const { return prefix_ + "minimized-from-" + name; }
  std::vector<Path> Artifacts() const;
  Path Log(const std::string& suffix = "") const {
    return prefix_ + "findings" + suffix + ".jsonl";
  }
  std::vector<Path> Logs() const;
  Path LeaseFile() const { return prefix_ + ".lease"; }
  Path Record(const std::string& suffix = "") const {
    return prefix_ + ".campaign" + suffix + ".json";
  }
  std::vector<Path> Records() const { return FilesOfShards(prefix_ + ".campaign", ".json"); }
  Path CrashLog(const std::string& suffix = "") const {
    return prefix_ + ".hazards" + suffix + ".jsonl";
  }
  std::vector<Path> CrashLogs() const { return FilesOfShards(prefix_ + ".hazards", ".jsonl"); }

  // In the corpus's hidden folder, which `state` names. Without a corpus, that is empty.
  Path state() const { return corpus_.empty() ? Path() : StateFolder(corpus_); }
  Path Ranges(const std::string& key) const { return state() / ("profile-" + key + ".npy"); }
  std::vector<Path> AllRanges() const;
  Path Progress(const std::string& key, const std::string& suffix) const {
    return state() / ("progress-" + key + suffix + ".json");
  }
  std::vector<Path> AllProgress(const std::string& key) const {
    return FilesOfShards(state() / ("progress-" + key), ".json");
  }
  Path MergeJournal() const { return state() / "merge"; }
  Path Stats(const std::string& suffix) const { return state() / ("fuzzer_stats" + suffix); }
  std::vector<Path> AllStats() const { return FilesOfShards(Stats("")); }
  Path Plot(const std::string& suffix) const { return state() / ("plot_data" + suffix); }

  // How the journals of findings past a cap begin.
  Path CountedStem() const {
    return corpus_.empty() ? Path(prefix_ + ".counted-") : state() / "counted-";
  }

  // Keeps the records of a run without a prefix until it has a finding.
  Workdir RecordFolder(const std::string& models_hash) const {
    return Workdir(state() / ("models-" + models_hash));
  }

 private:
  std::string prefix_;
  Path corpus_;
};

// What a file is under any prefix, by its name.
enum class FileRole { kArtifact, kMinimized, kSuspect, kLog, kOther };
FileRole RoleOf(const Path& file);

}  // namespace dxp::state
