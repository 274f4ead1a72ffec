
#include "fuzzer/state/workdir.h"

namespace dxp::state {
namespace {

// The files whose paths start with `stem`, and end with `ending`.
std::vector<Path> FilesLike(const Path& stem, std::string_view ending) {
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator(stem.parent_path() / ".", unknown)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(stem.filename().string()) && name.ends_with(ending) &&
        !name.ends_with(".tmp"))
      files.push_back(stem.parent_path() / name);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Workdir Workdir::Of(const Path& path) {
  if (IsFolder(path)) return Workdir(path / "");
  const std::string name = path.filename();
  const size_t mark = name.rfind(RoleOf(path) == FileRole::kLog ? "findings." : "crash-");
  return Workdir(path.parent_path() / name.substr(0, mark == std::string::npos ? 0 : mark));
}

std::vector<Path> Workdir::Artifacts() const { return FilesLike(Artifact(""), ""); }

std::vector<Path> Workdir::Logs() const { return FilesLike(prefix_ + "findings.", ".jsonl"); }

std::vector<Path> Workdir::AllRanges() const { return FilesLike(state() / "profile-", ".npy"); }

FileRole RoleOf(const Path& file) {
  const std::string name = file.filename();
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (name.starts_with('.') || name.ends_with(".tmp")) return FileRole::kOther;
  if (name.ends_with(".jsonl")) return FileRole::kLog;
  if (has("minimized-from-")) return FileRole::kMinimized;
  if (has("crash-")) return FileRole::kArtifact;
  return has("suspect-") ? FileRole::kSuspect : FileRole::kOther;
}

}  // namespace dxp::state
