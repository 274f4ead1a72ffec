#include "fuzzer/libfuzzer/recorder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "fuzzer/process/death.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/findings_log.h"

namespace dxp::libfuzzer {
namespace {

// Where a file system has no locks, two processes may log one finding twice, but none is lost.
class Turn {
 public:
  explicit Turn(const Path& log)
      : folder_(open((log.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
    while (folder_ >= 0 && flock(folder_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (folder_ >= 0) close(folder_);
  }

 private:
  int folder_;
};

}  // namespace

Recorder::Recorder(const Options& options, const Harness& harness, Path state)
    : options_(options),
      harness_(harness),
      state_(std::move(state)),
      log_(LogPath(options.artifact_prefix)) {
  Refresh();
}

Buckets::Novelty Recorder::Record(const Finding& finding) {
  const Turn turn(log_);
  if (LogSize() != log_size_) Read();
  const Buckets::Novelty novelty = findings_->Record(finding);
  findings_->Flush();
  log_size_ = LogSize();
  return novelty;
}

void Recorder::Refresh() {
  const Turn turn(log_);
  Read();
}

uintmax_t Recorder::LogSize() const {
  std::error_code missing;
  return std::filesystem::file_size(log_, missing);
}

void Recorder::Read() {
  findings_.emplace(options_, harness_, state_).on_saved = [this](const SavedFinding& saved) {
    Say("{}: {}. Test unit written to {}{}", saved.finding.input.origin.root->name,
        Describe(saved.finding.confirmed, harness_), saved.file.has_parent_path() ? "" : "./",
        saved.file.string());
  };
  findings_->Resume([this](const Logged& logged) { return Rejudge(logged); });
  log_size_ = LogSize();
}

std::optional<Finding> Recorder::Rejudge(const Logged& logged) try {
  if (IsFatalBucket(logged.line.bucket)) return std::nullopt;
  if (!rejudged_.contains(logged.file)) {
    Finding finding = JudgeInput(harness_, harness_.Read(logged.file));
    finding.input = {{}, {nullptr, finding.input.origin.rule}};
    rejudged_[logged.file] = std::move(finding);
  }
  return rejudged_.at(logged.file);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace dxp::libfuzzer
