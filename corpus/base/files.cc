#include "corpus/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <list>
#include <regex>
#include <set>
#include <system_error>

#include "corpus/base/error.h"
#include "corpus/base/process.h"

namespace dxp::inline base {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(std::string_view action, const Path& path, int code) {
  throw InputError("cannot {} {}: {}.", action, path.string(),
                   std::generic_category().message(code));
}

class Descriptor {
 public:
  Descriptor(const Path& path, int flags) : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Close(); }

  int number() const { return number_; }

  bool Write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) bytes.remove_prefix(written);
    }
    return true;
  }

  // Some file systems cannot sync at all, and say EINVAL.
  bool Sync() const { return fsync(number_) == 0 || errno == EINVAL; }

  // Network file systems may report a full disk only here.
  bool Close() { return number_ < 0 || close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

bool IsSkipped(const Path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name.ends_with(".tmp") || name == "Thumbs.db" ||
         name == "desktop.ini" || name == "__MACOSX";
}

// A new name is on the disk only once its folder is. One that may not be read cannot be synced.
void SyncFolder(const Path& folder) {
  const Descriptor opened(folder / ".", O_RDONLY | O_DIRECTORY);
  if (opened.number() >= 0 && !opened.Sync()) Fail("write to", folder / ".", errno);
}

// A file's new content under a temporary name, which is removed unless it has been moved.
class Draft {
 public:
  Draft(Path path, std::string_view bytes, Sync sync)
      : path_(std::move(path)),
        temporary_(TemporaryBeside(path_)),
        file_(temporary_, O_WRONLY | O_CREAT | O_TRUNC),
        sync_(sync) {
    if (file_.number() < 0 || !file_.Write(bytes)) Abandon();
    // The disk starts at once, so that several drafts share the wait.
    if (sync_ == Sync::kYes) sync_file_range(file_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!moved_) unlink(temporary_.c_str());
  }

  void Finish() {
    if ((sync_ == Sync::kYes && !file_.Sync()) || !file_.Close()) Abandon();
  }

  void Move() {
    if (rename(temporary_.c_str(), path_.c_str()) != 0) Abandon();
    moved_ = true;
  }

  // Returns whether the name was free.
  bool Link() {
    // NFS may report a failure for a link that it has made.
    std::error_code unknown;
    if (link(temporary_.c_str(), path_.c_str()) == 0 || fs::equivalent(temporary_, path_, unknown))
      return true;
    if (fs::exists(path_, unknown)) return false;
    Move();  // The file system has no links.
    return true;
  }

 private:
  [[noreturn]] void Abandon() const {
    const int code = errno;
    unlink(temporary_.c_str());
    Fail("write", path_, code);
  }

  Path path_;
  Path temporary_;
  Descriptor file_;
  Sync sync_;
  bool moved_ = false;
};

// No write takes this long, and no clock is this far off.
constexpr std::chrono::hours kLongestWrite{24};

bool IsStale(const fs::directory_entry& entry) {
  static const std::regex kOurs(R"(\.dxp-([0-9a-f]{16})-(\d{1,9})-\d+\.tmp)");
  const std::string name = entry.path().filename();
  if (!name.ends_with(".tmp")) return false;
  std::smatch parts;
  if (!std::regex_match(name, parts, kOurs)) return false;
  if (parts[1] == HostId()) return !StartOfProcess(std::stoi(parts[2]));

  std::error_code error;
  const fs::file_time_type written = entry.last_write_time(error);
  return !error && fs::file_time_type::clock::now() - written > kLongestWrite;
}

}  // namespace

std::string ReadFile(const Path& path, size_t limit) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);  // A named pipe must not block us.
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) Fail("read", path, errno);
  if (S_ISDIR(status.st_mode)) throw InputError("{} is a folder, not a file.", path.string());
  if (!S_ISREG(status.st_mode)) throw InputError("{} is not a regular file.", path.string());
  if (static_cast<size_t>(status.st_size) > limit) {
    throw InputError("{} is larger than the limit of {} MiB.", path.string(), limit >> 20);
  }
  std::string bytes(status.st_size, '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = read(file.number(), bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) Fail("read", path, errno);
    if (count > 0) filled += count;
  }
  bytes.resize(filled);
  return bytes;
}

void WriteFile(const Path& path, std::string_view bytes, Sync sync) {
  Draft draft(path, bytes, sync);
  draft.Finish();
  draft.Move();
  if (sync == Sync::kYes) SyncFolder(path.parent_path());
}

void WriteFiles(const std::map<Path, std::string>& files) {
  constexpr size_t kMostOpen = 128;
  std::set<Path> folders;
  for (auto file = files.begin(); file != files.end();) {
    std::list<Draft> drafts;
    for (; file != files.end() && drafts.size() < kMostOpen; ++file) {
      drafts.emplace_back(file->first, file->second, Sync::kYes);
      folders.insert(file->first.parent_path());
    }
    for (Draft& draft : drafts) draft.Finish();
    for (Draft& draft : drafts) draft.Move();
  }
  for (const Path& folder : folders) SyncFolder(folder);
}

bool WriteNewFile(const Path& path, std::string_view bytes, Sync sync) {
  Draft draft(path, bytes, sync);
  draft.Finish();
  const bool first = draft.Link();
  if (first && sync == Sync::kYes) SyncFolder(path.parent_path());
  return first;
}

void AppendLine(const Path& path, std::string_view line, Sync sync) {
  Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.number() < 0) Fail("write", path, errno);
  const off_t size = lseek(file.number(), 0, SEEK_END);
  if (file.Write(std::string(line) + '\n') && (sync == Sync::kNo || file.Sync()) && file.Close()) {
    if (size == 0 && sync == Sync::kYes) SyncFolder(path.parent_path());
    return;
  }
  const int code = errno;
  std::error_code ignored;  // If this fails too, ReadLines repairs the log.
  if (size == 0) {
    fs::remove(path, ignored);
  } else {
    fs::resize_file(path, size, ignored);
  }
  Fail("write", path, code);
}

std::vector<std::string> ReadLines(const Path& path, bool repair) {
  std::error_code error;
  if (!fs::exists(path, error)) return {};
  const std::string text = ReadFile(path);
  std::vector<std::string> lines;
  size_t start = 0;
  for (size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', start)) {
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  if (repair && start < text.size()) fs::resize_file(path, start, error);
  if (error) Fail("repair", path, error.value());
  return lines;
}

bool IsVacant(const Path& path) {
  std::error_code unknown;
  return !fs::exists(fs::symlink_status(path, unknown)) || fs::file_size(path, unknown) == 0;
}

void CreateFolder(const Path& folder) {
  if (folder.empty()) return;
  std::error_code error;
  std::vector<Path> missing;
  for (Path one = folder; one.has_relative_path() && !fs::exists(one, error);
       one = one.parent_path())
    missing.push_back(one);
  fs::create_directories(folder, error);
  if (error) Fail("create the folder", folder, error.value());
  for (const Path& made : missing) SyncFolder(made.parent_path());
}

std::vector<Path> ListFiles(const Path& folder) {
  std::vector<Path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink,
                                         error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code unknown;  // A broken link is listed, so that reading it gives the warning.
    if (IsSkipped(entry->path())) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(unknown)) {
      files.push_back(entry->path());
    }
  }
  if (error) Fail("list", folder, error.value());
  std::ranges::sort(files);
  return files;
}

Path TemporaryBeside(const Path& path) {
  static std::atomic<size_t> made = 0;
  return path.parent_path() / fmt::format(".dxp-{}-{}-{}.tmp", HostId(), getpid(), made++);
}

void SweepTemporaries(const Path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (IsStale(entry)) fs::remove(entry.path(), ignored);
  }
}

bool Exists(const Path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

bool IsFolder(const Path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

bool IsWithin(const Path& path, const Path& folder) {
  const auto resolved = [](const Path& one) {
    std::error_code unknown;
    return (fs::weakly_canonical(fs::absolute(one / ".", unknown), unknown) / "").string();
  };
  return resolved(path).starts_with(resolved(folder));
}

void PrepareFolderOf(const Path& file) {
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  CreateFolder(folder);
  if (access(folder.c_str(), W_OK) != 0) Fail("write", file, errno);
}

}  // namespace dxp::inline base
