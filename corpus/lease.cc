#include "corpus/lease.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <fstream>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/json.h"
#include "corpus/base/process.h"

namespace dxp::inline corpus {
namespace {

using namespace std::chrono_literals;

constexpr auto kRenewal = 1s;
constexpr auto kSilence = 5s;  // After which a holder on another host counts as dead.
constexpr auto kGlance = 50ms;

std::string TextOf(const Path& file) {
  std::ifstream stream(file);
  std::string text;
  std::getline(stream, text);
  return text;
}

// Opening a file makes NFS ask the server.
std::pair<int64_t, int64_t> TouchedAt(const Path& file) {
  const std::ifstream stream(file);
  struct stat status{};
  stat(file.c_str(), &status);
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// By this a lease that was copied along with its folder is known to be void.
uint64_t FolderNumber(const Path& file) {
  struct stat status{};
  stat(file.has_parent_path() ? file.parent_path().c_str() : ".", &status);
  return status.st_ino;
}

bool IsLive(const Path& file, const std::string& text) {
  try {
    const Json holder = Json::parse(text);
    if (holder.at("folder") != FolderNumber(file)) return false;
    if (holder.at("host") == HostId())
      return StartOfProcess(holder.at("pid")) == holder.at("start").get<uint64_t>();
  } catch (const Json::exception&) {
    return false;
  }
  const auto touched = TouchedAt(file);
  for (auto waited = 0ms; waited < kSilence; waited += kGlance) {
    std::this_thread::sleep_for(kGlance);
    if (TouchedAt(file) != touched) return !TextOf(file).empty();
  }
  return false;
}

}  // namespace

Lease::Lease(const Path& stem, std::string suffix)
    : file_(stem.string() + suffix),
      suffix_(std::move(suffix)),
      text_(ToLine({{"version", 1},
                    {"host", HostId()},
                    {"pid", getpid()},
                    {"start", StartOfProcess(getpid()).value_or(0)},
                    {"folder", FolderNumber(file_)}})) {
  const bool shard = !suffix_.empty();
  for (int spare = 1; TextOf(file_) != text_; ++spare) {
    if (Take()) {
      renewer_ = std::jthread([this](const std::stop_token& token) { Renew(token); });
      return;
    }
    if (shard) {
      throw InputError("{} is held by a running process with the same -shard. Give each its own.",
                       file_.string());
    }
    suffix_ = fmt::format(".spare{}", spare);
    file_ = stem.string() + suffix_;
  }
}

Lease::~Lease() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  if (TextOf(file_) == text_) unlink(file_.c_str());
}

bool Lease::Take() {
  if (WriteNewFile(file_, text_ + '\n', Sync::kNo)) return true;
  const std::string holder = TextOf(file_);
  if (IsLive(file_, holder)) return false;
  if (const std::string now = TextOf(file_); now != holder && !now.empty()) return false;
  // Of two successors that come at once, the later write stands.
  WriteFile(file_, text_ + '\n', Sync::kNo);
  std::this_thread::sleep_for(kGlance);
  return TextOf(file_) == text_;
}

void Lease::Renew(const std::stop_token& token) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stop;
  while (!lost_ && !stop.wait_for(lock, token, kRenewal, [&] { return token.stop_requested(); })) {
    const std::string holder = TextOf(file_);
    lost_ = !holder.empty() && holder != text_;
    if (!lost_) utimensat(AT_FDCWD, file_.c_str(), nullptr, 0);
  }
}

void Lease::Check() const {
  if (lost_)
    throw InputError("another process has taken over {}, so this one stops.", file_.string());
}

}  // namespace dxp::inline corpus
