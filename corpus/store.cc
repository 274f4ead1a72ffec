#include "corpus/store.h"

#include <unistd.h>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/shared_files.h"

namespace dxp::inline corpus {
namespace {

constexpr size_t kLeastSpareLines = 1000;

// For each name, whether the journal's last word is that it was created.
using Words = std::map<std::string, bool>;

Words LastWords(const std::vector<std::string>& lines) {
  Words words;
  for (const std::string& line : lines) {
    if (line.starts_with('+') || line.starts_with('-')) words[line.substr(1)] = line[0] == '+';
  }
  return words;
}

std::vector<Path> JournalsOf(const Path& folder) {
  return FilesOfShards(StateFolder(folder) / "created");
}

}  // namespace

void RefuseSourceFolder(const Path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder / "CMakeLists.txt", error)) {
    throw InputError("{} holds source code, and the corpus folder is written to. Name another.",
                     folder.string());
  }
}

std::set<std::string> CreatedNames(const Path& folder) {
  Words all;
  for (const Path& journal : JournalsOf(folder)) {
    for (const auto& [name, created] : LastWords(ReadLines(journal, /*repair=*/false)))
      all.try_emplace(name, true).first->second &= created;
  }
  std::set<std::string> names;
  for (const auto& [name, created] : all) {
    if (created) names.insert(names.end(), name);
  }
  return names;
}

Store::Store(Path folder, const std::string& suffix) : folder_(std::move(folder)) {
  const Path state = StateFolder(folder_);
  CreateFolder(state);
  if (access(folder_.c_str(), W_OK) != 0) {
    throw InputError("cannot write the corpus to {}: {}. To only read it, name a new folder first.",
                     folder_.string(), std::generic_category().message(errno));
  }
  SweepTemporaries(folder_);
  SweepTemporaries(state);
  lease_ = std::make_shared<Lease>(state / "lease", suffix);
  journal_ = state / ("created" + lease_->suffix());
  Compact();
  owned_ = CreatedNames(folder_);
}

// A removal stays on record for as long as another journal speaks of the file's creation.
void Store::Compact() {
  const std::vector<std::string> lines = ReadLines(journal_, /*repair=*/true);
  Words elsewhere;
  for (const Path& journal : JournalsOf(folder_)) {
    if (journal == journal_) continue;
    for (const auto& [name, created] : LastWords(ReadLines(journal, /*repair=*/false)))
      elsewhere[name] |= created;
  }
  std::string text;
  size_t kept = 0;
  for (const auto& [name, created] : LastWords(lines)) {
    const auto other = elsewhere.find(name);
    // Where two journals contradict each other, the creation goes first, and then the removal.
    const bool needed = other == elsewhere.end() ? created : other->second;
    if (!needed) continue;
    text += fmt::format("{}{}\n", created ? '+' : '-', name);
    ++kept;
  }
  if (kept < lines.size()) WriteFile(journal_, text);
  spare_lines_ = std::max(kept, kLeastSpareLines);
}

void Store::Note(char sign, const std::string& name) {
  lease_->Check();
  if (spare_lines_ == 0) Compact();
  --spare_lines_;
  AppendLine(journal_, sign + name, Sync::kNo);
}

Path Store::Add(const std::string& name, std::string_view bytes) {
  Path file = folder_ / name;
  std::error_code error;
  if (std::filesystem::exists(file, error)) return file;
  Note('+', name);
  WriteFile(file, bytes, Sync::kNo);
  owned_.insert(name);
  return file;
}

bool Store::Owns(const Path& file) const {
  return owned_.contains(file.filename()) && file == folder_ / file.filename();
}

// The journal comes first, so that a missing file that is still listed was removed by the user.
void Store::Retire(const Path& file) {
  if (!Owns(file)) return;
  owned_.erase(file.filename());
  Note('-', file.filename());
  std::error_code error;
  std::filesystem::remove(file, error);
  if (error) throw InputError("cannot remove {}: {}.", file.string(), error.message());
}

}  // namespace dxp::inline corpus
