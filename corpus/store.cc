#include "corpus/store.h"

#include "corpus/error.h"

namespace dxp {

void RefuseSourceFolder(const Path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder / "CMakeLists.txt", error)) {
    throw InputError("{} holds source code, and the corpus folder is written to. Name another.",
                     folder.string());
  }
}

Store::Store(Path folder) : folder_(std::move(folder)), journal_(StateFolder(folder_) / "created") {
  CreateFolder(StateFolder(folder_));
  for (const std::string& line : ReadLines(journal_, /*repair=*/true)) {
    if (line.starts_with('+')) owned_.insert(folder_ / line.substr(1));
    if (line.starts_with('-')) owned_.erase(folder_ / line.substr(1));
  }
}

Path Store::Add(const std::string& name, std::string_view bytes) {
  Path file = folder_ / name;
  std::error_code error;
  if (std::filesystem::exists(file, error)) return file;
  AppendLine(journal_, "+" + name);
  WriteFile(file, bytes);
  owned_.insert(file);
  return file;
}

bool Store::Owns(const Path& file) const { return owned_.contains(file); }

void Store::Retire(const Path& file) {
  if (owned_.erase(file) == 0) return;
  std::error_code error;
  std::filesystem::remove(file, error);
  if (error) throw InputError("cannot remove {}: {}.", file.string(), error.message());
  AppendLine(journal_, "-" + file.filename().string());
}

}  // namespace dxp
