
#include "fuzzer/libfuzzer/shared_findings.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "fuzzer/output/console.h"
#include "fuzzer/output/status_lines.h"

namespace dxp::libfuzzer {
namespace {

// Where a file system has no locks, two processes may log one finding twice, but none is lost.
class LogLock {
 public:
  explicit LogLock(const Path& log)
      : folder_(open((log.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
    while (folder_ >= 0 && flock(folder_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  LogLock(const LogLock&) = delete;
  LogLock& operator=(const LogLock&) = delete;
  ~LogLock() {
    if (folder_ >= 0) close(folder_);
  }

 private:
  int folder_;
};

}  // namespace

SharedFindings::SharedFindings(config::StoreConfig config, const Harness& harness)
    : config_(std::move(config)),
      harness_(harness),
      log_(state::Workdir(config_.artifact_prefix).Log()) {
  Refresh();
}

state::Buckets::Novelty SharedFindings::Record(const Finding& finding) {
  const LogLock lock(log_);
  if (LogSize() != log_size_) Read();
  const state::Buckets::Novelty novelty = findings_->Record(finding);
  findings_->Flush();
  log_size_ = LogSize();
  return novelty;
}

void SharedFindings::Refresh() {
  const LogLock lock(log_);
  Read();
}

uintmax_t SharedFindings::LogSize() const {
  std::error_code missing;
  return std::filesystem::file_size(log_, missing);
}

void SharedFindings::Read() {
  findings_.emplace(config_, harness_, output::Console()).on_saved = [this](const Finding& finding,
                                                                            const Path& file) {
    if (!finding.untouched()) output::PrintSaved(finding, file, harness_);
  };
  findings_->Resume([this](const state::Logged& logged) { return Rejudge(logged); });
  log_size_ = LogSize();
}

std::optional<Finding> SharedFindings::Rejudge(const state::Logged& logged) try {
  if (IsFatalBucket(logged.line.bucket) || logged.line.bucket.starts_with("layer:"))
    return std::nullopt;
  if (!rejudged_.contains(logged.file)) {
    Finding finding = ConfirmFinding(harness_, harness_.Read(logged.file));
    finding.input = {{}, {nullptr, finding.input.origin.rule}};
    rejudged_[logged.file] = std::move(finding);
  }
  return rejudged_.at(logged.file);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace dxp::libfuzzer
